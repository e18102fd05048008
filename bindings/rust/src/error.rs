//! Failures, and the fence that keeps a panic from reaching C.

use std::ffi::{CStr, CString};
use std::fmt;
use std::os::raw::c_char;
use std::panic::{catch_unwind, AssertUnwindSafe};

use crate::sys;

/// The result of whatever can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A stable code for a failure, as in `status.h`. Later releases add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub i32);

#[allow(missing_docs)]
impl Status {
    pub const FAILED: Self = Self(1);
    pub const ARGUMENT: Self = Self(2);
    pub const STALE: Self = Self(3);
    pub const STATE: Self = Self(5);
    pub const STOPPED: Self = Self(6);
    pub const CANCELLED: Self = Self(7);
    pub const TIMEOUT: Self = Self(8);
    pub const OVERFLOW: Self = Self(9);
    pub const TOO_LARGE: Self = Self(10);
    pub const QUOTA: Self = Self(12);
    pub const UNAVAILABLE: Self = Self(14);
    pub const UNSUPPORTED: Self = Self(15);
    pub const NOT_FOUND: Self = Self(16);
    pub const EXISTS: Self = Self(17);
    pub const DENIED: Self = Self(18);
    pub const BUSY: Self = Self(19);
    pub const CONFLICT: Self = Self(20);
    pub const CORRUPT: Self = Self(21);
    pub const IO: Self = Self(23);
    pub const CONFIG: Self = Self(24);
    pub const EXCEPTION: Self = Self(25);
    pub const CRASHED: Self = Self(26);
    pub const HUNG: Self = Self(27);
}

/// What failed and why, and what a person can do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// For programs.
    pub status: Status,
    /// For a person. The runtime keeps its first 1,015 bytes.
    pub reason: String,
    /// May be empty.
    pub fix: String,
    /// Whether the same attempt may succeed later.
    pub retryable: bool,
}

impl Error {
    /// An error without a fix, which a retry does not help.
    pub fn new(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), fix: String::new(), retryable: false }
    }

    /// The same with a fix.
    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    /// The same, but worth another attempt.
    pub fn retryable(self) -> Self {
        Self { retryable: true, ..self }
    }

    /// For the `error` of a completion, which is null after a success.
    pub(crate) unsafe fn check(raw: *const sys::bh_error) -> Result<()> {
        raw.as_ref().map_or(Ok(()), |raw| {
            Err(Self {
                status: Status(raw.status),
                reason: from_c(raw.reason.as_ptr()),
                fix: from_c(raw.fix.as_ptr()),
                retryable: raw.retryable != 0,
            })
        })
    }

    pub(crate) fn to_raw(&self) -> sys::bh_error {
        let status = if self.status.0 == sys::BH_OK { Status::FAILED } else { self.status };
        sys::bh_error {
            status: status.0,
            retryable: self.retryable.into(),
            reason: fitted(&self.reason),
            fix: fitted(&self.fix),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        let status = match error.kind() {
            std::io::ErrorKind::NotFound => Status::NOT_FOUND,
            std::io::ErrorKind::PermissionDenied => Status::DENIED,
            std::io::ErrorKind::AlreadyExists => Status::EXISTS,
            _ => Status::IO,
        };
        Self::new(status, error.to_string())
    }
}

/// Cut at a whole character, with room for the NUL.
fn fitted<const SIZE: usize>(text: &str) -> [c_char; SIZE] {
    let end = (0..=text.len().min(SIZE - 1)).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let mut buffer = [0; SIZE];
    for (to, from) in buffer.iter_mut().zip(text[..end].bytes()) {
        *to = from as c_char;
    }
    buffer
}

pub(crate) unsafe fn from_c(text: *const c_char) -> String {
    CStr::from_ptr(text).to_string_lossy().into_owned()
}

pub(crate) fn to_c(name: &str) -> Result<CString> {
    CString::new(name)
        .map_err(|_| Error::new(Status::ARGUMENT, format!("the name {name:?} has a NUL in it")))
}

/// For a function of the runtime's that returns only a status.
pub(crate) fn accepted(status: i32, what: &str) -> Result<()> {
    match status {
        sys::BH_OK => Ok(()),
        _ => Err(Error::new(Status(status), format!("the runtime refused {what}"))
            .with_fix("see the log for why")),
    }
}

/// Runs the plugin's code, and makes an error of its panic.
pub(crate) fn guarded<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<&str>()
            .copied()
            .or_else(|| panic.downcast_ref::<String>().map(String::as_str));
        let error = Error::new(
            Status::EXCEPTION,
            format!("it panicked: {}", message.unwrap_or("with no message")),
        );
        // Dropping what was thrown may panic again.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(panic))));
        Err(error)
    })
}
