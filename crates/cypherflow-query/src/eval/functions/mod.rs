//! The built-in functions.

mod convert;
mod elements;
mod files;
mod lists;
mod math;
mod strings;

use std::time::{SystemTime, UNIX_EPOCH};

pub(super) use convert::text_of;
use cypherflow_cypher::Function;
use cypherflow_graph::Value;
pub(crate) use lists::IntegerRange;

use crate::{
    Error, ErrorKind,
    error::{Result, described},
    plan::Expr,
    run::{CELL, Machine, effort},
};

/// A call whose arguments have been computed.
#[derive(Clone, Copy)]
struct Call<'v> {
    function: Function,
    args: &'v [Value],
}

impl<'v> Call<'v> {
    /// The error for an argument of the wrong type.
    #[cold]
    fn refuse(self, at: usize) -> Error {
        let wanted =
            self.function.signature().argument(at).unwrap_or(cypherflow_cypher::Types::ANY);
        let message =
            format!("{}() takes {wanted}, not {}", self.function.name(), described(&self.args[at]));
        Error::new(ErrorKind::ArgumentType, message)
    }

    fn text(self, at: usize) -> Result<&'v str> {
        self.args[at].as_str().ok_or_else(|| self.refuse(at))
    }

    fn list(self, at: usize) -> Result<&'v [Value]> {
        self.args[at].as_list().ok_or_else(|| self.refuse(at))
    }

    fn number(self, at: usize) -> Result<f64> {
        self.args[at].as_f64().ok_or_else(|| self.refuse(at))
    }

    fn integer(self, at: usize) -> Result<i64> {
        self.args[at].as_i64().ok_or_else(|| self.refuse(at))
    }

    /// A length or position.
    fn size(self, at: usize) -> Result<usize> {
        let integer = self.integer(at)?;
        usize::try_from(integer).map_err(|_| {
            let message =
                format!("{}() takes no negative number, such as {integer}", self.function.name());
            Error::new(ErrorKind::OutOfRange, message)
        })
    }
}

impl Machine<'_> {
    pub(super) fn function(&mut self, function: Function, args: &[Expr]) -> Result<Value> {
        if function == Function::Coalesce {
            let mut values = args.iter().map(|arg| self.eval(arg));
            return values
                .find(|value| !matches!(value, Ok(Value::Null)))
                .unwrap_or(Ok(Value::Null));
        }
        let args = self.eval_all(args)?;
        let result = self.apply(Call { function, args: &args })?;
        // What is only passed on was announced when it was made, but no harm comes of doing so again.
        match &result {
            _ if matches!(function, Function::Head | Function::Last | Function::Range) => {}
            Value::String(text) => self.allocate(text.len())?,
            Value::List(items) => self.allocate(items.len() * CELL)?,
            Value::Map(map) => self.allocate((map.len() + 4) * 3 * CELL)?,
            _ => {}
        }
        if let Some(text @ Value::String(_)) = args.first() {
            self.tick(effort(text))?;
        }
        Ok(result)
    }

    fn apply(&mut self, call: Call) -> Result<Value> {
        use Function::*;
        match (call.function, call.args) {
            (NullIf, [a, b]) => {
                self.tick_for(a)?;
                Ok(if a.equals(b) == Some(true) { Value::Null } else { a.clone() })
            }
            (ValueType, [value]) => Ok(convert::type_name(value).into()),
            (_, args) if args.iter().any(Value::is_null) => Ok(Value::Null),
            (Timestamp, _) => {
                let clock = self.clock;
                let system = || {
                    SystemTime::now()
                        .duration_since(UNIX_EPOCH)
                        .map_or(0, |since| since.as_millis() as i64)
                };
                let now = || clock.map_or_else(system, crate::Clock::timestamp);
                Ok((*self.rare().timestamp.get_or_insert_with(now)).into())
            }
            (File | Files, _) => files::apply(self, call),
            (RandomUuid, _) => Ok(uuid::Uuid::new_v4().to_string().into()),
            (
                Id | ElementId | Labels | Type | StartNode | EndNode | Keys | Properties | Length
                | Nodes | Relationships,
                _,
            ) => elements::apply(self, call),
            (Size | IsEmpty | Head | Last | Tail | Reverse | Range, _) => lists::apply(self, call),
            (
                ToBoolean | ToInteger | ToFloat | ToString | ToBooleanOrNull | ToIntegerOrNull
                | ToFloatOrNull | ToStringOrNull | ToBooleanList | ToIntegerList | ToFloatList
                | ToStringList,
                _,
            ) => convert::apply(self, call),
            (
                CharLength | ToLower | ToUpper | Trim | LTrim | RTrim | Left | Right | Substring
                | Replace | Split,
                _,
            ) => strings::apply(self, call),
            _ => math::apply(call),
        }
    }
}
