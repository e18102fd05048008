//! An open file as a part of a call's arguments or reply.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem::{size_of, ManuallyDrop};
use std::ptr::NonNull;
use std::sync::Arc;

#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
#[cfg(windows)]
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle};

use crate::sys::{self, bh_lent_file};

/// What the receiver of a file may do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Access {
    Read = 1,
    Write = 2,
    ReadWrite = 3,
}

/// A file that the plugin has received, or is about to lend. It is open until its last clone is
/// dropped, on any thread. Clones share one position.
///
/// The runtime closes a received file once the plugin has been destroyed. So a thread that uses
/// one must have ended by then, as the jobs of `Context::blocking` have.
pub struct LentFile(NonNull<bh_lent_file>);

// `retain` and `release` work on any thread, and the struct does not change while the plugin lives.
unsafe impl Send for LentFile {}
unsafe impl Sync for LentFile {}

/// A file of the plugin's own. It counts its references as the runtime's files do, so that the rest
/// of this module need not tell them apart.
#[repr(C)]
struct OwnFile {
    raw: bh_lent_file,
    _file: File,
}

unsafe extern "C" fn retain_own(raw: *const bh_lent_file) {
    Arc::increment_strong_count(raw.cast::<OwnFile>());
}

unsafe extern "C" fn release_own(raw: *const bh_lent_file) {
    Arc::decrement_strong_count(raw.cast::<OwnFile>());
}

impl LentFile {
    /// Makes a file to lend from a duplicate of this descriptor, which must allow `access`. The
    /// receiver begins at the descriptor's position, so flush a `BufWriter` first.
    #[cfg(unix)]
    pub fn new(file: impl AsFd, access: Access) -> io::Result<Self> {
        let file = File::from(file.as_fd().try_clone_to_owned()?);
        Ok(Self::owning(file.as_raw_fd().into(), file, access))
    }

    /// Makes a file to lend from a duplicate of this handle, which must allow `access`. The
    /// receiver begins at the handle's position, so flush a `BufWriter` first.
    #[cfg(windows)]
    pub fn new(file: impl AsHandle, access: Access) -> io::Result<Self> {
        let file = File::from(file.as_handle().try_clone_to_owned()?);
        Ok(Self::owning(file.as_raw_handle() as i64, file, access))
    }

    fn owning(descriptor: i64, file: File, access: Access) -> Self {
        let raw = bh_lent_file {
            size: size_of::<bh_lent_file>() as u32,
            access: access as u32,
            descriptor,
            position: sys::BH_LENDERS_POSITION,
            retain: retain_own,
            release: release_own,
        };
        let own = Arc::into_raw(Arc::new(OwnFile { raw, _file: file }));
        Self(unsafe { NonNull::new_unchecked(own as *mut bh_lent_file) })
    }

    /// Takes a further reference to a file that is in a value.
    pub(crate) unsafe fn retain(raw: *const bh_lent_file) -> Self {
        ((*raw).retain)(raw);
        Self(NonNull::new_unchecked(raw.cast_mut()))
    }

    pub(crate) fn raw(&self) -> *const bh_lent_file {
        self.0.as_ptr()
    }

    /// What it was lent for.
    pub fn access(&self) -> Access {
        match unsafe { (*self.raw()).access } {
            sys::BH_LEND_READ => Access::Read,
            sys::BH_LEND_WRITE => Access::Write,
            _ => Access::ReadWrite,
        }
    }

    /// A duplicate, for what needs a `File`, such as `Command::stdin`. It shares the position.
    pub fn to_file(&self) -> io::Result<File> {
        self.borrowed()?.try_clone()
    }

    fn borrowed(&self) -> io::Result<ManuallyDrop<File>> {
        let descriptor = unsafe { (*self.raw()).descriptor };
        if descriptor < 0 {
            return Err(io::Error::other("the lent file was closed when its plugin ended"));
        }
        #[cfg(unix)]
        let file = unsafe { File::from_raw_fd(descriptor as _) };
        #[cfg(windows)]
        let file = unsafe { File::from_raw_handle(descriptor as _) };
        Ok(ManuallyDrop::new(file))
    }
}

impl Clone for LentFile {
    fn clone(&self) -> Self {
        unsafe { Self::retain(self.raw()) }
    }
}

impl Drop for LentFile {
    fn drop(&mut self) {
        unsafe { ((*self.raw()).release)(self.raw()) }
    }
}

/// A file is equal only to its clones.
impl PartialEq for LentFile {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl fmt::Debug for LentFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "LentFile({:?})", self.access())
    }
}

/// It panics after the plugin's end.
#[cfg(unix)]
impl AsFd for LentFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        unsafe { BorrowedFd::borrow_raw(self.borrowed().expect("no descriptor").as_raw_fd()) }
    }
}

/// It panics after the plugin's end.
#[cfg(windows)]
impl AsHandle for LentFile {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        unsafe { BorrowedHandle::borrow_raw(self.borrowed().expect("no handle").as_raw_handle()) }
    }
}

// As with `File`, a shared reference is enough.
macro_rules! acts_as_file {
    ($($type:ty),+) => {$(
        impl Read for $type {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.borrowed()?.read(buffer)
            }
        }

        impl Write for $type {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.borrowed()?.write(bytes)
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }

        impl Seek for $type {
            fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
                self.borrowed()?.seek(to)
            }
        }
    )+};
}

acts_as_file!(LentFile, &LentFile);
