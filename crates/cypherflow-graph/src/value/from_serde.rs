//! Turning a Rust value into a Cypher value. Going by way of JSON would lose NaN and infinity.

use std::fmt::Display;

use arcstr::ArcStr;
use serde::{
    Serialize, Serializer,
    ser::{self, Error},
};

use super::{ConversionError, Map, Value};

type Converted<T = Value> = Result<T, ConversionError>;

impl Value {
    /// Converts anything that serde can serialize. Enums take the form that they have in JSON.
    pub fn from_serde<T: Serialize + ?Sized>(value: &T) -> Converted {
        value.serialize(Convert)
    }
}

pub(super) fn integer<T: TryInto<i64> + Display + Copy>(integer: T) -> Converted {
    let too_large = |_| ConversionError::custom(format!("{integer} does not fit a 64-bit integer"));
    integer.try_into().map(Value::Integer).map_err(too_large)
}

fn tagged(variant: Option<&str>, content: Value) -> Converted {
    Ok(match variant {
        Some(variant) => Map::from([(variant.into(), content)]).into(),
        None => content,
    })
}

struct Convert;

macro_rules! scalars {
    ($convert:expr => $($method:ident($source:ty)),+) => {$(
        fn $method(self, value: $source) -> Converted {
            $convert(value)
        }
    )+};
}

impl Serializer for Convert {
    type Ok = Value;
    type Error = ConversionError;
    type SerializeSeq = Items;
    type SerializeTuple = Items;
    type SerializeTupleStruct = Items;
    type SerializeTupleVariant = Items;
    type SerializeMap = Fields;
    type SerializeStruct = Fields;
    type SerializeStructVariant = Fields;

    scalars!(integer => serialize_i8(i8), serialize_i16(i16), serialize_i32(i32),
        serialize_i64(i64), serialize_i128(i128), serialize_u8(u8), serialize_u16(u16),
        serialize_u32(u32), serialize_u64(u64), serialize_u128(u128));
    scalars!(|value| Ok(Value::from(value)) => serialize_bool(bool), serialize_f32(f32),
        serialize_f64(f64), serialize_str(&str));

    fn serialize_char(self, value: char) -> Converted {
        Ok(value.to_string().into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Converted {
        Ok(bytes.iter().copied().collect())
    }

    fn serialize_none(self) -> Converted {
        Ok(Value::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Converted {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Converted {
        Ok(Value::Null)
    }

    fn serialize_unit_struct(self, _: &str) -> Converted {
        Ok(Value::Null)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Converted {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Converted {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Converted {
        tagged(Some(variant), value.serialize(self)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Converted<Items> {
        Ok(Items::default())
    }

    fn serialize_tuple(self, _: usize) -> Converted<Items> {
        Ok(Items::default())
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Converted<Items> {
        Ok(Items::default())
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Converted<Items> {
        Ok(Items { variant: Some(variant), ..Items::default() })
    }

    fn serialize_map(self, _: Option<usize>) -> Converted<Fields> {
        Ok(Fields::default())
    }

    fn serialize_struct(self, _: &str, _: usize) -> Converted<Fields> {
        Ok(Fields::default())
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Converted<Fields> {
        Ok(Fields { variant: Some(variant), ..Fields::default() })
    }
}

#[derive(Default)]
struct Items {
    variant: Option<&'static str>,
    items: Vec<Value>,
}

macro_rules! items {
    ($($kind:ident::$method:ident),+) => {$(
        impl ser::$kind for Items {
            type Ok = Value;
            type Error = ConversionError;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Converted<()> {
                self.items.push(Value::from_serde(item)?);
                Ok(())
            }

            fn end(self) -> Converted {
                tagged(self.variant, self.items.into())
            }
        }
    )+};
}

items!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

#[derive(Default)]
struct Fields {
    variant: Option<&'static str>,
    key: ArcStr,
    map: Map,
}

impl ser::SerializeMap for Fields {
    type Ok = Value;
    type Error = ConversionError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Converted<()> {
        match Value::from_serde(key)? {
            Value::String(key) => self.key = key,
            key => return Err(Error::custom(format!("a map's key must be a string, not {key}"))),
        }
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Converted<()> {
        let named = |error| ConversionError::custom(format!("`{}`: {error}", self.key));
        let value = Value::from_serde(value).map_err(named)?;
        self.map.insert(std::mem::take(&mut self.key), value);
        Ok(())
    }

    fn end(self) -> Converted {
        tagged(self.variant, self.map.into())
    }
}

macro_rules! fields {
    ($($kind:ident),+) => {$(
        impl ser::$kind for Fields {
            type Ok = Value;
            type Error = ConversionError;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                key: &'static str,
                value: &T,
            ) -> Converted<()> {
                ser::SerializeMap::serialize_entry(self, key, value)
            }

            fn end(self) -> Converted {
                ser::SerializeMap::end(self)
            }
        }
    )+};
}

fields!(SerializeStruct, SerializeStructVariant);
