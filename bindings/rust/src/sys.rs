//! The part of the C headers that this crate uses. The headers say what each thing means, and a test
//! compares every name, type and offset here with them.
#![allow(non_camel_case_types, missing_docs)]

use std::os::raw::{c_char, c_void};

pub const BH_ABI_VERSION: u32 = 3;
pub const BH_FOREVER: u32 = 0xffffffff;
pub const BH_VALUE_MAX_DEPTH: u32 = 256;
pub const BH_OK: i32 = 0;
pub const BH_NULL: u32 = 0;
pub const BH_BOOL: u32 = 1;
pub const BH_INTEGER: u32 = 2;
pub const BH_DOUBLE: u32 = 3;
pub const BH_STRING: u32 = 4;
pub const BH_BYTES: u32 = 5;
pub const BH_LIST: u32 = 6;
pub const BH_MAP: u32 = 7;
pub const BH_NEED_OPTIONAL: u32 = 1;
pub const BH_SERVICE_SHARED: u32 = 1;
pub const BH_SERVICE_TAKES_ITEMS: u32 = 2;
pub const BH_REQUEST_TAKES_ITEMS: u32 = 1;
pub const BH_REQUEST_SENDS_ITEMS: u32 = 2;
#[cfg(feature = "files")]
pub const BH_LENT_FILE: u32 = 8;
#[cfg(feature = "files")]
pub const BH_LEND_READ: u32 = 1;
#[cfg(feature = "files")]
pub const BH_LEND_WRITE: u32 = 2;
#[cfg(feature = "files")]
pub const BH_LENDERS_POSITION: i64 = -1;
#[cfg(feature = "files")]
pub const BH_SERVICE_TAKES_FILES: u32 = 4;
pub const BH_EXT_DATA: &str = "data/1\0";
pub const BH_EXT_ITEMS: &str = "items/1\0";
pub const BH_EXT_PROVIDERS: &str = "providers/1\0";
pub const BH_EXT_TIMER: &str = "timer/1\0";
pub const BH_EXT_UPGRADE: &str = "upgrade/1\0";
pub const BH_EXT_WORK: &str = "work/1\0";

pub type bh_done_fn = unsafe extern "C" fn(*mut c_void, *const bh_error);
pub type bh_value_fn = unsafe extern "C" fn(*mut c_void, *const bh_error, *const bh_value);
pub type bh_event_fn = unsafe extern "C" fn(*mut c_void, *const bh_event);
pub type bh_job_fn = unsafe extern "C" fn(*mut c_void, *mut bh_job);

pub enum bh_job {}

#[repr(C)]
pub struct bh_error {
    pub status: i32,
    pub retryable: u32,
    pub reason: [c_char; 1016],
    pub fix: [c_char; 512],
}

#[cfg(feature = "files")]
#[repr(C)]
pub struct bh_lent_file {
    pub size: u32,
    pub access: u32,
    pub descriptor: i64,
    pub position: i64,
    pub retain: unsafe extern "C" fn(*const bh_lent_file),
    pub release: unsafe extern "C" fn(*const bh_lent_file),
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union bh_content {
    pub integer: i64,
    pub real: f64,
    pub bytes: *const u8,
    pub items: *const bh_value,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct bh_value {
    pub r#type: u32,
    pub size: u32,
    pub r#as: bh_content,
}

#[repr(C)]
pub struct bh_request {
    pub size: u32,
    pub timeout_ms: u32,
    pub handle: u64,
    pub caller: *const c_char,
    pub service: *const c_char,
    pub method: *const c_char,
    pub arguments: *const bh_value,
    pub flags: u32,
    pub reserved: u32,
    pub caller_flags: u64,
    pub version: u32,
    pub reserved2: u32,
}

#[repr(C)]
pub struct bh_event {
    pub size: u32,
    pub missed: u32,
    pub topic: *const c_char,
    pub publisher: *const c_char,
    pub value: *const bh_value,
}

#[repr(C)]
pub struct bh_method {
    pub size: u32,
    pub reserved: u32,
    pub name: *const c_char,
    pub summary: *const c_char,
    pub arguments: *const c_char,
    pub reply: *const c_char,
    pub yields: *const c_char,
    pub takes: *const c_char,
}

#[repr(C)]
pub struct bh_service {
    pub size: u32,
    pub version: u32,
    pub name: *const c_char,
    pub serve: unsafe extern "C" fn(*mut c_void, *const bh_context, *const bh_request),
    pub abandoned: unsafe extern "C" fn(*mut c_void, *const bh_context, u64),
    pub flags: u32,
    pub reserved: u32,
    pub summary: *const c_char,
    pub methods: *const *const bh_method,
}

#[repr(C)]
pub struct bh_need {
    pub size: u32,
    pub flags: u32,
    pub service: *const c_char,
    pub min_version: u32,
    pub max_version: u32,
}

#[repr(C)]
pub struct bh_plugin {
    pub size: u32,
    pub abi_version: u32,
    pub id: *const c_char,
    pub version: *const c_char,
    pub provides: *const *const bh_service,
    pub needs: *const *const bh_need,
    pub descriptor_reserve: u32,
    pub descriptor_limit: u32,
    pub create: unsafe extern "C" fn(
        *const bh_context,
        *const bh_value,
        *mut *mut c_void,
        *mut bh_error,
    ) -> i32,
    pub start: unsafe extern "C" fn(*mut c_void, *const bh_context, u64),
    pub stop: unsafe extern "C" fn(*mut c_void, *const bh_context, u64),
    pub destroy: unsafe extern "C" fn(*mut c_void),
    pub save: unsafe extern "C" fn(*mut c_void, *const bh_context, u64),
    pub summary: *const c_char,
    pub config_schema: *const c_char,
    pub grants: *const c_char,
}

// The runtime owns the structs below, so each ends after the last field that is used here.

#[repr(C)]
pub struct bh_context {
    pub abi_version: u32,
    pub reserved: u32,
    pub id: *const c_char,
    pub home: *const c_char,
    pub log: unsafe extern "C" fn(*const bh_context, u32, *const c_char) -> i32,
    pub extension: unsafe extern "C" fn(*const bh_context, *const c_char) -> *const c_void,
    pub call: unsafe extern "C" fn(
        *const bh_context,
        *const c_char,
        *const c_char,
        *const bh_value,
        u32,
        bh_value_fn,
        *mut c_void,
        *mut u64,
    ) -> i32,
    pub reply: unsafe extern "C" fn(*const bh_context, u64, *const bh_value) -> i32,
    pub fail: unsafe extern "C" fn(*const bh_context, u64, *const bh_error) -> i32,
    pub publish: unsafe extern "C" fn(*const bh_context, *const c_char, *const bh_value) -> i32,
    pub subscribe: unsafe extern "C" fn(
        *const bh_context,
        *const c_char,
        bh_event_fn,
        *mut c_void,
        *mut u64,
    ) -> i32,
    pub cancel: unsafe extern "C" fn(*const bh_context, u64) -> i32,
    pub release: unsafe extern "C" fn(*const bh_context, u64) -> i32,
    pub give_up: unsafe extern "C" fn(*const bh_context, *const bh_error) -> i32,
}

#[repr(C)]
pub struct bh_data_ext {
    pub size: u32,
    pub directory:
        unsafe extern "C" fn(*const bh_context, bh_value_fn, *mut c_void, *mut u64) -> i32,
}

#[repr(C)]
pub struct bh_item_callbacks {
    pub size: u32,
    pub reserved: u32,
    pub user: *mut c_void,
    pub item: unsafe extern "C" fn(*mut c_void, *const bh_value),
    pub finished: unsafe extern "C" fn(*mut c_void),
    pub credit: unsafe extern "C" fn(*mut c_void),
}

#[repr(C)]
pub struct bh_items_ext {
    pub size: u32,
    pub call: unsafe extern "C" fn(
        *const bh_context,
        *const c_char,
        *const c_char,
        *const bh_value,
        u32,
        u32,
        *const bh_item_callbacks,
        bh_value_fn,
        *mut c_void,
        *mut u64,
    ) -> i32,
    pub accept: unsafe extern "C" fn(*const bh_context, u64, *const bh_item_callbacks) -> i32,
    pub send: unsafe extern "C" fn(*const bh_context, u64, *const bh_value) -> i32,
    pub finish: unsafe extern "C" fn(*const bh_context, u64) -> i32,
    pub set_paused: unsafe extern "C" fn(*const bh_context, u64, u32) -> i32,
}

#[repr(C)]
pub struct bh_providers_ext {
    pub size: u32,
    pub list: unsafe extern "C" fn(
        *const bh_context,
        *const c_char,
        bh_value_fn,
        *mut c_void,
        *mut u64,
    ) -> i32,
}

#[repr(C)]
pub struct bh_timer_ext {
    pub size: u32,
    pub now_ns: unsafe extern "C" fn(*const bh_context) -> u64,
    pub after:
        unsafe extern "C" fn(*const bh_context, u32, bh_done_fn, *mut c_void, *mut u64) -> i32,
}

#[repr(C)]
pub struct bh_upgrade_ext {
    pub size: u32,
    pub state: unsafe extern "C" fn(*const bh_context) -> *const bh_value,
}

#[repr(C)]
pub struct bh_poster {
    pub size: u32,
    pub post: unsafe extern "C" fn(*mut bh_poster, bh_done_fn, *mut c_void) -> i32,
    pub retain: unsafe extern "C" fn(*mut bh_poster),
    pub release: unsafe extern "C" fn(*mut bh_poster),
}

#[repr(C)]
pub struct bh_work_ext {
    pub size: u32,
    pub run: unsafe extern "C" fn(
        *const bh_context,
        u32,
        u32,
        bh_job_fn,
        bh_done_fn,
        *mut c_void,
        *mut u64,
    ) -> i32,
    pub cancelled: unsafe extern "C" fn(*const bh_job) -> u32,
    pub make_poster: unsafe extern "C" fn(*const bh_context, *mut *mut bh_poster) -> i32,
}
