//! What a plugin declares of itself.

use std::future::Future;
use std::rc::Rc;
use std::time::Duration;

use crate::tasks::Job;
use crate::{sys, Context, Result, Value};

/// A call of a method, as its provider sees it.
pub struct Call {
    /// The id of the plugin that calls, or `@host`.
    pub caller: String,
    /// Null if there are none.
    pub arguments: Value,
    /// How much longer the caller waits.
    pub timeout: Option<Duration>,
    pub(crate) context: Context,
    pub(crate) handle: u64,
    pub(crate) flags: u32,
}

pub(crate) type Hook<P> = Box<dyn Fn(Rc<P>) -> Job<Value>>;
type Handler<P> = Box<dyn Fn(Rc<P>, Call) -> Job<Value>>;

fn boxed<T: Into<Value>>(future: impl Future<Output = Result<T>> + 'static) -> Job<Value> {
    Box::pin(async { future.await.map(Into::into) })
}

/// One method: its name, its handler, and what describes it. Each schema is the text of a JSON Schema.
pub struct Method<P> {
    pub(crate) name: &'static str,
    pub(crate) handler: Handler<P>,
    pub(crate) summary: Option<&'static str>,
    pub(crate) arguments: Option<&'static str>,
    pub(crate) reply: Option<&'static str>,
    pub(crate) yields: Option<&'static str>,
    pub(crate) takes: Option<&'static str>,
}

impl<P: 'static> Method<P> {
    /// What `handler` returns is the reply. It must not block.
    pub fn new<T: Into<Value> + 'static>(
        name: &'static str,
        handler: fn(&P, Call) -> Result<T>,
    ) -> Self {
        Self::new_async(name, move |plugin, call| async move { handler(&plugin, call) })
    }

    /// For an `async fn(self: Rc<Self>, call: Call)`. It is dropped if the caller no longer waits.
    pub fn new_async<T: Into<Value>, F: Future<Output = Result<T>> + 'static>(
        name: &'static str,
        handler: impl Fn(Rc<P>, Call) -> F + 'static,
    ) -> Self {
        let handler: Handler<P> = Box::new(move |plugin, call| boxed(handler(plugin, call)));
        Self {
            name,
            handler,
            summary: None,
            arguments: None,
            reply: None,
            yields: None,
            takes: None,
        }
    }

    /// One line that says what it does.
    pub fn summary(self, text: &'static str) -> Self {
        Self { summary: Some(text), ..self }
    }

    /// The schema of its arguments.
    pub fn arguments(self, schema: &'static str) -> Self {
        Self { arguments: Some(schema), ..self }
    }

    /// The schema of its reply.
    pub fn reply(self, schema: &'static str) -> Self {
        Self { reply: Some(schema), ..self }
    }

    /// The schema of each item that it yields.
    pub fn yields(self, schema: &'static str) -> Self {
        Self { yields: Some(schema), ..self }
    }

    /// The schema of each item that it takes. Without one, no caller can send it any.
    pub fn takes(self, schema: &'static str) -> Self {
        Self { takes: Some(schema), ..self }
    }
}

/// A service, and its methods.
pub struct Service<P> {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
    pub(crate) flags: u32,
    pub(crate) methods: Vec<Method<P>>,
}

impl<P> Service<P> {
    /// `version` is from 1.
    pub fn new(name: &'static str, version: u32) -> Self {
        Self { name, version, flags: 0, methods: Vec::new() }
    }

    /// Others may provide a service of this name too.
    pub fn shared(self) -> Self {
        Self { flags: self.flags | sys::BH_SERVICE_SHARED, ..self }
    }

    /// Its callers may lend it files. Otherwise such a call fails with `Status::UNSUPPORTED`.
    #[cfg(feature = "files")]
    pub fn takes_files(self) -> Self {
        Self { flags: self.flags | sys::BH_SERVICE_TAKES_FILES, ..self }
    }

    /// Adds a method.
    pub fn method(mut self, method: Method<P>) -> Self {
        self.flags |= method.takes.map_or(0, |_| sys::BH_SERVICE_TAKES_ITEMS);
        self.methods.push(method);
        self
    }
}

/// A plugin's name, its services and needs, and its hooks.
pub struct Manifest<P> {
    pub(crate) id: &'static str,
    pub(crate) version: &'static str,
    pub(crate) summary: Option<&'static str>,
    pub(crate) config_schema: Option<&'static str>,
    pub(crate) grants: Option<&'static str>,
    pub(crate) provides: Vec<Service<P>>,
    /// A service, its least version, and the flags.
    pub(crate) needs: Vec<(&'static str, u32, u32)>,
    pub(crate) descriptors: (u32, u32),
    pub(crate) start: Option<Hook<P>>,
    pub(crate) stop: Option<Hook<P>>,
    pub(crate) save: Option<Hook<P>>,
}

impl<P: 'static> Manifest<P> {
    /// `version` is for the report, as `env!("CARGO_PKG_VERSION")` gives it.
    pub fn new(id: &'static str, version: &'static str) -> Self {
        Self {
            id,
            version,
            summary: None,
            config_schema: None,
            grants: None,
            provides: Vec::new(),
            needs: Vec::new(),
            descriptors: (0, 0),
            start: None,
            stop: None,
            save: None,
        }
    }

    /// One line that says what it is for.
    pub fn summary(self, text: &'static str) -> Self {
        Self { summary: Some(text), ..self }
    }

    /// The text of a JSON Schema for its `config`.
    pub fn config_schema(self, schema: &'static str) -> Self {
        Self { config_schema: Some(schema), ..self }
    }

    /// The grants that it needs in a sandbox, as the text of a JSON object. Asking grants nothing.
    pub fn grants(self, json: &'static str) -> Self {
        Self { grants: Some(json), ..self }
    }

    /// Adds a service.
    pub fn provides(mut self, service: Service<P>) -> Self {
        self.provides.push(service);
        self
    }

    /// A service that must be up, in this version or a later one, before the plugin starts.
    pub fn needs(mut self, service: &'static str, version: u32) -> Self {
        self.needs.push((service, version, 0));
        self
    }

    /// A service that it starts after, and also runs without.
    pub fn wants(mut self, service: &'static str, version: u32) -> Self {
        self.needs.push((service, version, sys::BH_NEED_OPTIONAL));
        self
    }

    /// Its quota, unless the config says otherwise.
    pub fn descriptors(self, reserve: u32, limit: u32) -> Self {
        Self { descriptors: (reserve, limit), ..self }
    }

    /// The plugin is up once this has succeeded.
    pub fn on_start<F: Future<Output = Result<()>> + 'static>(self, hook: fn(Rc<P>) -> F) -> Self {
        Self { start: Some(Box::new(move |plugin| boxed(hook(plugin)))), ..self }
    }

    /// The services that it needs are still up while this runs.
    pub fn on_stop<F: Future<Output = Result<()>> + 'static>(self, hook: fn(Rc<P>) -> F) -> Self {
        Self { stop: Some(Box::new(move |plugin| boxed(hook(plugin)))), ..self }
    }

    /// Gives the state that the next instance of an upgrade inherits.
    pub fn on_save<T: Into<Value>, F: Future<Output = Result<T>> + 'static>(
        self,
        hook: fn(Rc<P>) -> F,
    ) -> Self {
        Self { save: Some(Box::new(move |plugin| boxed(hook(plugin)))), ..self }
    }
}
