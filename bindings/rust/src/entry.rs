//! The functions that the runtime calls, and the C manifest that leads to them.

use std::ffi::CString;
use std::mem::size_of;
use std::os::raw::{c_char, c_void};
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::time::Duration;

use crate::context::extension;
use crate::error::{accepted, from_c, guarded, Error, Result, Status};
use crate::manifest::Hook;
use crate::tasks::{Job, Tasks};
use crate::{raw_value, sys, Call, Context, Manifest, Plugin, Service, Value};

struct Instance<P> {
    plugin: Rc<P>,
    manifest: Manifest<P>,
    context: Context,
}

impl<P: Plugin> Instance<P> {
    /// A failure or a panic, also of `begin`, fails the request.
    fn answer(&self, request: u64, begin: impl FnOnce() -> Result<Job<Value>>) {
        let context = self.context.clone();
        self.context.tasks.enter(|| {
            let job = guarded(begin);
            let reply = async move {
                let (value, raw) = (job?.await?, context.raw()?);
                raw_value::lend(&value, |value| unsafe { (raw.reply)(raw, request, value) })
                    .map(drop)
            };
            self.context.tasks.start(Some(request), Box::pin(reply));
            Ok(())
        });
    }

    fn run_hook(&self, request: u64, hook: &Option<Hook<P>>) {
        self.answer(request, || {
            Ok(hook.as_ref().map_or_else(
                || -> Job<Value> { Box::pin(async { Ok(Value::Null) }) },
                |hook| hook(self.plugin.clone()),
            ))
        });
    }

    unsafe extern "C" fn create(
        raw: *const sys::bh_context,
        config: *const sys::bh_value,
        made: *mut *mut c_void,
        error: *mut sys::bh_error,
    ) -> i32 {
        let created = guarded(|| {
            let (work, mut poster) =
                (extension::<sys::bh_work_ext>(&*raw, sys::BH_EXT_WORK), null_mut());
            accepted((work.make_poster)(raw, &mut poster), "a poster")?;
            let context = Context { tasks: Tasks::new(raw, poster) };
            let instance = guarded(|| {
                Ok((P::create(context.clone(), &raw_value::read(config))?, P::manifest()))
            });
            match instance {
                Ok((plugin, manifest)) => Ok(Self { plugin: Rc::new(plugin), manifest, context }),
                Err(failure) => {
                    end(&context);
                    Err(failure)
                }
            }
        });
        match created {
            Ok(instance) => {
                *made = Box::into_raw(Box::new(instance)).cast();
                sys::BH_OK
            }
            Err(failure) => {
                error.write(failure.to_raw());
                (*error).status
            }
        }
    }

    unsafe extern "C" fn start(instance: *mut c_void, _: *const sys::bh_context, request: u64) {
        let instance = &*instance.cast::<Self>();
        instance.run_hook(request, &instance.manifest.start);
    }

    unsafe extern "C" fn stop(instance: *mut c_void, _: *const sys::bh_context, request: u64) {
        let instance = &*instance.cast::<Self>();
        instance.run_hook(request, &instance.manifest.stop);
    }

    unsafe extern "C" fn save(instance: *mut c_void, _: *const sys::bh_context, request: u64) {
        let instance = &*instance.cast::<Self>();
        instance.run_hook(request, &instance.manifest.save);
    }

    unsafe extern "C" fn serve(
        instance: *mut c_void,
        _: *const sys::bh_context,
        request: *const sys::bh_request,
    ) {
        let (instance, request) = (&*instance.cast::<Self>(), &*request);
        instance.answer(request.handle, || {
            let (service, name) = (from_c(request.service), from_c(request.method));
            let mut methods = instance
                .manifest
                .provides
                .iter()
                .filter(|each| each.name == service)
                .flat_map(|each| &each.methods);
            let method = methods.find(|each| each.name == name).ok_or_else(|| {
                Error::new(
                    Status::UNSUPPORTED,
                    format!("the service `{service}` has no method `{name}`"),
                )
            })?;
            let call = Call {
                caller: from_c(request.caller),
                arguments: raw_value::read(request.arguments),
                timeout: (request.timeout_ms != sys::BH_FOREVER)
                    .then(|| Duration::from_millis(request.timeout_ms.into())),
                context: instance.context.clone(),
                handle: request.handle,
                flags: request.flags,
            };
            Ok((method.handler)(instance.plugin.clone(), call))
        });
    }

    unsafe extern "C" fn abandoned(instance: *mut c_void, _: *const sys::bh_context, request: u64) {
        let tasks = &(*instance.cast::<Self>()).context.tasks;
        tasks.enter(|| {
            tasks.cancel(request);
            Ok(())
        });
    }

    unsafe extern "C" fn destroy(instance: *mut c_void) {
        let instance = Box::from_raw(instance.cast::<Self>());
        let context = instance.context.clone();
        context.tasks.drop_all();
        if let Err(panic) = guarded(|| {
            drop(instance);
            Ok(())
        }) {
            context.give_up(&panic);
        }
        end(&context);
    }
}

fn end(context: &Context) {
    context.tasks.drop_all();
    context.tasks.context.set(null());
}

// The manifest lasts for as long as the library is loaded, so all of it is leaked.

fn leak<T>(value: T) -> *const T {
    Box::into_raw(Box::new(value))
}

fn leak_text<'a>(text: impl Into<Option<&'a str>>) -> *const c_char {
    text.into().and_then(|text| CString::new(text).ok()).map_or(null(), |text| text.into_raw())
}

fn leak_list<T>(items: impl Iterator<Item = T>) -> *const *const T {
    items.map(leak).chain([null()]).collect::<Vec<_>>().leak().as_ptr()
}

fn raw_service<P: Plugin>(service: &Service<P>) -> sys::bh_service {
    let methods = service.methods.iter().map(|method| sys::bh_method {
        size: size_of::<sys::bh_method>() as u32,
        reserved: 0,
        name: leak_text(method.name),
        summary: leak_text(method.summary),
        arguments: leak_text(method.arguments),
        reply: leak_text(method.reply),
        yields: leak_text(method.yields),
        takes: leak_text(method.takes),
    });
    sys::bh_service {
        size: size_of::<sys::bh_service>() as u32,
        version: service.version,
        name: leak_text(service.name),
        serve: Instance::<P>::serve,
        abandoned: Instance::<P>::abandoned,
        flags: service.flags,
        reserved: 0,
        summary: null(),
        methods: leak_list(methods),
    }
}

/// For `export!`. It gives null if `manifest` panics, which the runtime reports.
#[doc(hidden)]
pub fn raw_manifest<P: Plugin>() -> *mut c_void {
    let made = guarded(|| {
        let manifest = P::manifest();
        let needs = manifest.needs.iter().map(|&(service, min_version, flags)| sys::bh_need {
            size: size_of::<sys::bh_need>() as u32,
            flags,
            service: leak_text(service),
            min_version,
            max_version: 0,
        });
        Ok(leak(sys::bh_plugin {
            size: size_of::<sys::bh_plugin>() as u32,
            abi_version: sys::BH_ABI_VERSION,
            id: leak_text(manifest.id),
            version: leak_text(manifest.version),
            provides: leak_list(manifest.provides.iter().map(raw_service)),
            needs: leak_list(needs),
            descriptor_reserve: manifest.descriptors.0,
            descriptor_limit: manifest.descriptors.1,
            create: Instance::<P>::create,
            start: Instance::<P>::start,
            stop: Instance::<P>::stop,
            destroy: Instance::<P>::destroy,
            save: Instance::<P>::save,
            summary: leak_text(manifest.summary),
            config_schema: leak_text(manifest.config_schema),
            grants: leak_text(manifest.grants),
        }))
    });
    made.unwrap_or(null()) as *mut c_void
}
