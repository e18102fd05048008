//! The one type of config, arguments, replies and events.

use std::borrow::Cow;
use std::fmt;

use crate::error::{Error, Result, Status};
#[cfg(feature = "files")]
use crate::LentFile;

/// The contents of a string: UTF-8, in which another language may have left lone surrogates. They
/// survive in this type, which a `String` could not promise.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Text(pub Vec<u8>);

impl Text {
    /// Nothing unless it is valid UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        std::str::from_utf8(&self.0).ok()
    }

    /// With U+FFFD in place of what is not valid.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string_lossy().fmt(formatter)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// A value may have 64 MiB, and be nested 256 deep.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "files", non_exhaustive)]
#[allow(missing_docs)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Integer(i64),
    Double(f64),
    String(Text),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    /// It keeps its order. If a key repeats, the first one counts.
    Map(Vec<(Text, Value)>),
    /// Only in the arguments or the reply of a call. Without the feature `files` it reads as null.
    #[cfg(feature = "files")]
    File(LentFile),
}

impl Value {
    /// `Value::map([("name", "Ada".into()), ("age", 36.into())])`
    pub fn map<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Map(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The value as a `T`, or an error that names the place which does not fit.
    pub fn to<T: FromValue>(&self) -> Result<T> {
        T::from_value(self).map_err(|misfit| misfit.within("the value").into())
    }

    /// The same for one member. Ask for an `Option` if it may be left out.
    pub fn get<T: FromValue>(&self, key: &str) -> Result<T> {
        T::from_value(&self[key]).map_err(|misfit| misfit.within(key).into())
    }
}

/// Null if there is no such member, or this is no map.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        static ABSENT: Value = Value::Null;
        match self {
            Self::Map(members) => members
                .iter()
                .find(|(name, _)| name.0 == key.as_bytes())
                .map_or(&ABSENT, |(_, value)| value),
            _ => &ABSENT,
        }
    }
}

/// Why a value is not of the type that was asked for.
#[derive(Debug)]
pub struct Misfit {
    place: String,
    wanted: &'static str,
}

impl Misfit {
    /// `wanted` follows "must be", as "a string" does.
    pub fn new(wanted: &'static str) -> Self {
        Self { place: String::new(), wanted }
    }

    /// Puts a step in front of its place, such as `[2]` or `.name`.
    pub fn within(self, step: &str) -> Self {
        Self { place: format!("{step}{}", self.place), ..self }
    }
}

impl From<Misfit> for Error {
    fn from(misfit: Misfit) -> Self {
        Self::new(Status::ARGUMENT, format!("`{}` must be {}", misfit.place, misfit.wanted))
    }
}

/// A type that can be read from a value.
pub trait FromValue: Sized {
    /// It converts nothing: a string of digits is no integer.
    fn from_value(value: &Value) -> Result<Self, Misfit>;
}

macro_rules! readable {
    ($type:ty, $wanted:literal, $($pattern:pat => $result:expr),+) => {
        impl FromValue for $type {
            fn from_value(value: &Value) -> Result<Self, Misfit> {
                let read = match value {
                    $($pattern => $result,)+
                    _ => None,
                };
                read.ok_or_else(|| Misfit::new($wanted))
            }
        }
    };
}

readable!(bool, "true or false", Value::Bool(truth) => Some(*truth));
readable!(i64, "an integer", Value::Integer(integer) => Some(*integer));
readable!(i32, "an integer of 32 bits", Value::Integer(integer) => (*integer).try_into().ok());
readable!(u16, "an integer from 0 to 65535", Value::Integer(integer) => (*integer).try_into().ok());
readable!(u32, "an integer from 0 to 4294967295", Value::Integer(integer) => (*integer).try_into().ok());
readable!(u64, "an integer that is not negative", Value::Integer(integer) => (*integer).try_into().ok());
readable!(usize, "an integer that is not negative", Value::Integer(integer) => (*integer).try_into().ok());
readable!(f64, "a number", Value::Double(real) => Some(*real), Value::Integer(integer) => Some(*integer as f64));
readable!(Text, "a string", Value::String(text) => Some(text.clone()));
readable!(String, "a string of valid UTF-8", Value::String(text) => text.as_str().map(Into::into));
readable!(Vec<u8>, "bytes", Value::Bytes(bytes) => Some(bytes.clone()));
#[cfg(feature = "files")]
readable!(LentFile, "a lent file", Value::File(file) => Some(file.clone()));

impl FromValue for Value {
    fn from_value(value: &Value) -> Result<Self, Misfit> {
        Ok(value.clone())
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Result<Self, Misfit> {
        match value {
            Value::Null => Ok(None),
            _ => T::from_value(value).map(Some),
        }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Result<Self, Misfit> {
        let read = |(index, item)| {
            T::from_value(item).map_err(|misfit| misfit.within(&format!("[{index}]")))
        };
        match value {
            Value::List(items) => items.iter().enumerate().map(read).collect(),
            _ => Err(Misfit::new("a list")),
        }
    }
}

macro_rules! writable {
    ($($type:ty => $make:expr),+) => {
        $(impl From<$type> for Value {
            fn from(given: $type) -> Self {
                $make(given.into())
            }
        })+
    };
}

writable!(bool => Value::Bool, i64 => Value::Integer, i32 => Value::Integer, u32 => Value::Integer, u16 => Value::Integer);
writable!(f64 => Value::Double, &str => Value::String, Text => Value::String, &[u8] => Value::Bytes);
#[cfg(feature = "files")]
writable!(LentFile => Value::File);

macro_rules! writable_if_it_fits {
    ($($type:ty),+) => {
        $(/// An error if it does not fit an `i64`, where `as` would make another number of it.
        impl TryFrom<$type> for Value {
            type Error = Error;

            fn try_from(given: $type) -> Result<Self> {
                given.try_into().map(Self::Integer).map_err(|_| {
                    Error::new(Status::TOO_LARGE, "an integer does not fit 64 bits with a sign")
                })
            }
        })+
    };
}

writable_if_it_fits!(u64, usize, i128, u128);

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Null
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(Text(text.into_bytes()))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(given: Option<T>) -> Self {
        given.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_integer_or_a_stray_byte_is_an_error() {
        assert_eq!(Value::try_from(u64::MAX / 2).unwrap(), Value::Integer(i64::MAX));
        assert!(Value::try_from(u64::MAX / 2 + 1).is_err());
        let name = Value::String(Text(b"caf\xe9".to_vec()));
        assert!(name.to::<String>().is_err());
        assert_eq!(name.to::<Text>().unwrap().0, b"caf\xe9");
    }
}
