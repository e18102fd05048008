//! Values on their way to and from the runtime.

use crate::error::{Error, Result, Status};
use crate::sys::{self, bh_content, bh_value};
use crate::value::{Text, Value};

/// An empty list or string may come with a null pointer, which no slice may have.
unsafe fn slice<'a, T>(start: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        &[]
    } else {
        std::slice::from_raw_parts(start, count)
    }
}

/// Copies a value that the runtime has checked. A null pointer is null.
pub(crate) unsafe fn read(raw: *const bh_value) -> Value {
    let Some(raw) = raw.as_ref() else { return Value::Null };
    let size = raw.size as usize;
    let bytes = |of: &bh_value| slice(of.r#as.bytes, of.size as usize).to_vec();
    match raw.r#type {
        sys::BH_BOOL => Value::Bool(raw.r#as.integer != 0),
        sys::BH_INTEGER => Value::Integer(raw.r#as.integer),
        sys::BH_DOUBLE => Value::Double(raw.r#as.real),
        sys::BH_STRING => Value::String(Text(bytes(raw))),
        sys::BH_BYTES => Value::Bytes(bytes(raw)),
        sys::BH_LIST => {
            Value::List(slice(raw.r#as.items, size).iter().map(|item| read(item)).collect())
        }
        // A member is a key and a value, side by side.
        sys::BH_MAP => Value::Map(
            slice(raw.r#as.items, 2 * size)
                .chunks(2)
                .map(|member| (Text(bytes(&member[0])), read(&member[1])))
                .collect(),
        ),
        #[cfg(feature = "files")]
        sys::BH_LENT_FILE => Value::File(crate::LentFile::retain(raw.r#as.bytes.cast())),
        _ => Value::Null,
    }
}

/// Lends `value` to `use_raw`, as the runtime takes it.
pub(crate) fn lend<T>(value: &Value, use_raw: impl FnOnce(&bh_value) -> T) -> Result<T> {
    let mut lists = Vec::new();
    Ok(use_raw(&write(value, &mut lists, 0).map_err(Unfit::into_error)?))
}

/// What is wrong with a part of a value, and the steps to it, innermost first.
struct Unfit {
    what: &'static str,
    steps: Vec<String>,
}

impl Unfit {
    fn within(mut self, step: String) -> Self {
        self.steps.push(step);
        self
    }

    fn into_error(self) -> Error {
        const MOST_STEPS_SHOWN: usize = 12;
        let place: String = self.steps.iter().rev().take(MOST_STEPS_SHOWN).cloned().collect();
        let more = if self.steps.len() > MOST_STEPS_SHOWN { "..." } else { "" };
        Error::new(Status::TOO_LARGE, format!("value{place}{more} is {}", self.what))
    }
}

fn write(value: &Value, lists: &mut Vec<Vec<bh_value>>, depth: u32) -> Result<bh_value, Unfit> {
    let too_large = |what| Unfit { what, steps: Vec::new() };
    let make = |r#type, size: usize, r#as| {
        let size = size.try_into().map_err(|_| too_large("larger than 64 MiB"))?;
        Ok(bh_value { r#type, size, r#as })
    };
    let text =
        |r#type, bytes: &[u8]| make(r#type, bytes.len(), bh_content { bytes: bytes.as_ptr() });
    if depth == sys::BH_VALUE_MAX_DEPTH && matches!(value, Value::List(_) | Value::Map(_)) {
        return Err(too_large("nested more than 256 deep"));
    }
    let mut children = Vec::new();
    let (r#type, size) = match value {
        Value::Null => return make(sys::BH_NULL, 0, bh_content { integer: 0 }),
        Value::Bool(truth) => {
            return make(sys::BH_BOOL, 0, bh_content { integer: (*truth).into() })
        }
        Value::Integer(integer) => {
            return make(sys::BH_INTEGER, 0, bh_content { integer: *integer })
        }
        Value::Double(real) => return make(sys::BH_DOUBLE, 0, bh_content { real: *real }),
        Value::String(string) => return text(sys::BH_STRING, &string.0),
        Value::Bytes(bytes) => return text(sys::BH_BYTES, bytes),
        #[cfg(feature = "files")]
        Value::File(file) => {
            let bytes = file.raw().cast();
            return make(sys::BH_LENT_FILE, 0, bh_content { bytes });
        }
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                let raw = write(item, lists, depth + 1);
                children.push(raw.map_err(|unfit| unfit.within(format!("[{index}]")))?);
            }
            (sys::BH_LIST, items.len())
        }
        Value::Map(members) => {
            for (key, item) in members {
                let step = || format!(".{:.64}", String::from_utf8_lossy(&key.0));
                let raw = write(item, lists, depth + 1).map_err(|unfit| unfit.within(step()))?;
                children.extend([text(sys::BH_STRING, &key.0)?, raw]);
            }
            (sys::BH_MAP, members.len())
        }
    };
    let items = children.as_ptr();
    lists.push(children);
    make(r#type, size, bh_content { items })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_too_deep_names_its_place() {
        let deep = (0..256).fold(Value::Null, |inner, _| Value::List(vec![Value::Null, inner]));
        assert!(lend(&deep, |_| ()).is_ok());
        let deeper = Value::Map(vec![(Text(b"rows".to_vec()), deep)]);
        let reason = lend(&deeper, |_| ()).unwrap_err().reason;
        assert!(reason.starts_with("value.rows[1][1]"), "{reason}");
        assert!(reason.ends_with("... is nested more than 256 deep"), "{reason}");
    }
}
