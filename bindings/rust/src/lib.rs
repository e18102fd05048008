//! Write a Bulkhead plugin in safe Rust. Build it as a `cdylib`.
//!
//! ```
//! use bulkhead::{Call, Context, Manifest, Method, Plugin, Result, Service, Value};
//!
//! struct Greeter;
//!
//! impl Greeter {
//!     fn greet(&self, call: Call) -> Result<String> {
//!         Ok(format!("Hello, {}!", call.arguments.get::<String>("name")?))
//!     }
//! }
//!
//! impl Plugin for Greeter {
//!     fn manifest() -> Manifest<Self> {
//!         let service = Service::new("greeter", 1).method(Method::new("greet", Self::greet));
//!         Manifest::new("greeter", "1.0.0").provides(service)
//!     }
//!
//!     fn create(_: Context, _: &Value) -> Result<Self> {
//!         Ok(Self)
//!     }
//! }
//!
//! bulkhead::export!(Greeter);
//! ```
//!
//! All of a plugin's code runs on the runtime's loop, one piece at a time, so `Cell` and `RefCell` are
//! enough for its state. A panic fails the call in which it happens, or else the plugin.
//!
//! The feature `files` adds `LentFile`, for open files in the arguments and replies of calls.
#![warn(missing_docs)]

mod context;
mod entry;
mod error;
mod events;
mod items;
#[cfg(feature = "files")]
mod lent_file;
mod manifest;
mod operation;
mod raw_value;
mod sys;
mod tasks;
mod value;

pub use context::{Context, Level};
pub use entry::raw_manifest;
pub use error::{Error, Result, Status};
pub use events::{Event, Subscription};
pub use items::Items;
#[cfg(feature = "files")]
pub use lent_file::{Access, LentFile};
pub use manifest::{Call, Manifest, Method, Service};
pub use operation::Operation;
pub use value::{FromValue, Misfit, Text, Value};

/// A plugin. One library may have several instances, so keep all state in `Self`.
pub trait Plugin: Sized + 'static {
    /// It must give the same each time.
    fn manifest() -> Manifest<Self>;

    /// Makes an instance from its `config`. Begin operations later, in `Manifest::on_start`.
    fn create(context: Context, config: &Value) -> Result<Self>;
}

/// Makes this type the plugin of the library.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[no_mangle]
        extern "C" fn bh_plugin_entry() -> *const ::std::os::raw::c_void {
            // A pointer, so that a leak checker sees that the manifest is still in use.
            static MANIFEST: ::std::sync::OnceLock<
                ::std::sync::atomic::AtomicPtr<::std::os::raw::c_void>,
            > = ::std::sync::OnceLock::new();
            MANIFEST
                .get_or_init(|| $crate::raw_manifest::<$plugin>().into())
                .load(::std::sync::atomic::Ordering::Relaxed)
        }
    };
}
