use std::sync::Arc;

use arcstr::ArcStr;

use super::{Map, Value};
use crate::Symbol;

macro_rules! from {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

from!(Boolean: bool);
from!(Integer: i8, i16, i32, i64, u8, u16, u32);
from!(Float: f32, f64);
from!(String: &str, &String, String, ArcStr);
from!(Map: Map);

impl From<Symbol> for Value {
    fn from(symbol: Symbol) -> Self {
        symbol.as_str().into()
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(Arc::new(items.into_iter().map(Into::into).collect()))
    }
}
