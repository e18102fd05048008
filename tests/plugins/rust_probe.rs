//! The methods of probe.cpp that the conformance suite's service cases call, and those of
//! counter.cpp that stream.

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bulkhead::{
    Call, Context, Error, Level, Manifest, Method, Plugin, Result, Service, Status, Subscription,
    Value,
};

struct Probe {
    context: Context,
    config: Value,
    subscriptions: RefCell<Vec<Subscription>>,
}

struct TellWhenDropped(Context);

impl Drop for TellWhenDropped {
    fn drop(&mut self) {
        let _ = self.0.publish("probe.abandoned", true);
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.context.log(Level::Info, "destroyed");
    }
}

impl Probe {
    fn describe(&self, call: Call) -> Result<Value> {
        Ok(Value::map([
            ("id", self.context.id().into()),
            ("home", self.context.home().to_str().into()),
            ("config", self.config.clone()),
            ("caller", call.caller.into()),
            ("timeout_ms", call.timeout.map(|left| left.as_millis() as i64).into()),
        ]))
    }

    async fn hang(self: Rc<Self>, _: Call) -> Result<()> {
        let _guard = TellWhenDropped(self.context.clone());
        pending().await
    }

    async fn relay(self: Rc<Self>, call: Call) -> Result<Value> {
        let (service, method): (String, String) =
            (call.arguments.get("service")?, call.arguments.get("method")?);
        self.context.call(&service, &method, call.arguments["arguments"].clone()).await
    }

    async fn relay_and_cancel(self: Rc<Self>, _: Call) -> Result<Value> {
        let hanging = self.context.call("mirror", "hang", ());
        self.context.call("mirror", "echo", ()).await?;
        hanging.cancel();
        hanging.await
    }

    fn forward_events(&self, call: Call) -> Result<()> {
        let context = self.context.clone();
        let subscription =
            self.context.subscribe(&call.arguments.get::<String>("topic")?, move |event| {
                context.publish(
                    "probe.heard",
                    vec![event.topic.into(), event.publisher.into(), event.value],
                )
            });
        self.subscriptions.borrow_mut().push(subscription?);
        Ok(())
    }

    fn release(&self, _: Call) -> Result<()> {
        self.subscriptions.borrow_mut().clear();
        Ok(())
    }

    async fn double_items(self: Rc<Self>, call: Call) -> Result<&'static str> {
        let items = call.items()?;
        while let Some(item) = items.next().await? {
            items.send(2 * item.to::<i64>()?).await?;
        }
        Ok("all doubled")
    }

    /// Streams that many numbers through its own `double_items`, and adds up what comes back.
    async fn sum_of_doubles(self: Rc<Self>, call: Call) -> Result<i64> {
        let (stream, mut sum) = (self.context.stream("probe", "double_items", (), true)?, 0);
        for number in 0..call.arguments.to::<i64>()? {
            stream.send(number).await?;
            sum += stream.next().await?.unwrap_or_default().to::<i64>()?;
        }
        stream.finish()?;
        stream.reply().await.map(|_| sum)
    }

    /// It is woken by a timer, a job and a thread in turn.
    async fn wait_for_others(self: Rc<Self>, _: Call) -> Result<String> {
        self.context.sleep(Duration::from_millis(1)).await?;
        let panicked = self.context.blocking(0, || -> Result<()> { panic!("in a job") }).await;
        let has_run = Arc::new(AtomicBool::new(false));
        poll_fn(|task| {
            if has_run.load(Ordering::SeqCst) {
                return Poll::Ready(());
            }
            let (waker, has_run) = (task.waker().clone(), has_run.clone());
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(5));
                has_run.store(true, Ordering::SeqCst);
                waker.wake();
            });
            Poll::Pending
        })
        .await;
        Ok(format!("{}, {}", panicked.unwrap_err(), self.context.data_directory().await?.display()))
    }

    fn panic_later(&self, _: Call) -> Result<()> {
        self.context.spawn(async { panic!("in the background") });
        Ok(())
    }
}

#[cfg(feature = "files")]
mod files {
    use std::fs::File;
    use std::io::{copy, read_to_string, Seek, SeekFrom};
    use std::process::Command;
    use std::rc::Rc;
    use std::sync::Mutex;

    use bulkhead::{Access, Call, LentFile, Method, Result, Service, Value};

    use super::Probe;

    static KEPT: Mutex<Option<LentFile>> = Mutex::new(None);

    async fn copy_in_job(probe: Rc<Probe>, call: Call) -> Result<i64> {
        let mut from: LentFile = call.arguments.get("from")?;
        let mut to: LentFile = call.arguments.get("to")?;
        probe.context.blocking(0, move || Ok(copy(&mut from, &mut to)? as i64)).await
    }

    fn open(_: &Probe, call: Call) -> Result<LentFile> {
        let path: String = call.arguments.get("path")?;
        let mut file = File::options().read(true).write(true).open(path)?;
        file.seek(SeekFrom::Start(2))?;
        Ok(LentFile::new(file, Access::Read)?)
    }

    /// Lends a file to the `echo` of a service, and gives what comes back to `cat`.
    async fn lend(probe: Rc<Probe>, call: Call) -> Result<String> {
        let service: String = call.arguments.get("service")?;
        let file = open(&probe, call)?;
        let back: LentFile = probe.context.call(&service, "echo", file).await?.to()?;
        let output = Command::new("cat").stdin(back.to_file()?).output()?;
        Ok(format!("{:?} {}", back.access(), String::from_utf8_lossy(&output.stdout)))
    }

    /// Keeps its argument, and reads the file that it kept before.
    fn swap(_: &Probe, call: Call) -> Result<Value> {
        let before = std::mem::replace(&mut *KEPT.lock().unwrap(), call.arguments.to()?);
        Ok(before.map(read_to_string).transpose()?.into())
    }

    pub fn service() -> Service<Probe> {
        Service::new("files", 1)
            .takes_files()
            .method(Method::new("echo", |_, call| Ok(call.arguments)))
            .method(Method::new("open", open))
            .method(Method::new("swap", swap))
            .method(Method::new_async("copy", copy_in_job))
            .method(Method::new_async("lend", lend))
    }
}

impl Plugin for Probe {
    fn manifest() -> Manifest<Self> {
        let service = Service::new("probe", 3)
            .method(Method::new("echo", |_, call| Ok(call.arguments)))
            .method(Method::new("fail", |_, _| {
                Err::<(), _>(Error::new(Status::BUSY, "why").with_fix("how").retryable())
            }))
            .method(Method::new("throw", |_, _| -> Result<()> { panic!("out of range") }))
            .method(Method::new("integers", |_, call| call.arguments.get::<Vec<Vec<i64>>>("rows")))
            .method(Method::new("describe", Self::describe))
            .method(Method::new("forward_events", Self::forward_events))
            .method(Method::new("release", Self::release))
            .method(Method::new("panic_later", Self::panic_later))
            .method(Method::new_async("hang", Self::hang))
            .method(Method::new_async("relay", Self::relay))
            .method(Method::new_async("relay_and_cancel", Self::relay_and_cancel))
            .method(Method::new_async("double_items", Self::double_items).takes("{}").yields("{}"))
            .method(Method::new_async("sum_of_doubles", Self::sum_of_doubles))
            .method(Method::new_async("wait_for_others", Self::wait_for_others));
        let manifest = Manifest::new("probe", "2.5").provides(service);
        #[cfg(feature = "files")]
        let manifest = manifest.provides(files::service());
        manifest.on_stop(|probe| async move {
            probe.context.call("mirror", "goodbye", ()).await.map(drop)
        })
    }

    fn create(context: Context, config: &Value) -> Result<Self> {
        if config["refuse"] == true.into() {
            return Err(Error::new(Status::CONFIG, "it refuses its config"));
        }
        Ok(Self { context, config: config.clone(), subscriptions: RefCell::default() })
    }
}

bulkhead::export!(Probe);
