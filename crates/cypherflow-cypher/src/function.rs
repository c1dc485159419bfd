//! The catalogue of built-in functions.

use crate::Types;

const ANY: Types = Types::ANY;
const BOOLEAN: Types = Types::BOOLEAN;
const ENTITY: Types = Types::ENTITY;
const FLOAT: Types = Types::FLOAT;
const INTEGER: Types = Types::INTEGER;
const KEYED: Types = Types::KEYED;
const LIST: Types = Types::LIST;
const MAP: Types = Types::MAP;
const NODE: Types = Types::NODE;
const NUMBER: Types = Types::NUMBER;
const PATH: Types = Types::PATH;
const RELATIONSHIP: Types = Types::RELATIONSHIP;
const STRING: Types = Types::STRING;
const SEQUENCE: Types = LIST.or(STRING);
const SCALAR: Types = NUMBER.or(STRING).or(BOOLEAN);

/// What a function takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The arguments that must be given.
    pub required: &'static [Types],
    /// The arguments that may follow those.
    pub optional: &'static [Types],
    /// The type of any number of further arguments.
    pub repeated: Option<Types>,
    /// The result.
    pub result: Types,
}

impl Signature {
    /// What the argument at `index` may be; `None` past the last one.
    pub fn argument(&self, index: usize) -> Option<Types> {
        self.required.iter().chain(self.optional).nth(index).copied().or(self.repeated)
    }
}

macro_rules! catalogue {
    ($(#[$doc:meta])* $Enum:ident {$(
        $Variant:ident $name:literal $(| $alias:literal)*
            ($($required:expr),* $(; $($optional:expr),*)?) $(.. $repeated:ident)? -> $result:expr;
    )*}) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $Enum {
            $(#[doc = concat!("`", $name, "`" $(, ", `", $alias, "`")*)] $Variant,)*
        }

        impl $Enum {
            /// Every one of them.
            pub const ALL: &[Self] = &[$(Self::$Variant),*];

            /// The function with this name or alias, in any letter case.
            pub fn from_name(name: &str) -> Option<Self> {
                const NAMES: &[(&str, $Enum)] =
                    &[$(($name, $Enum::$Variant), $(($alias, $Enum::$Variant),)*)*];
                NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|found| found.1)
            }

            /// The name, as it is usually spelt.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$Variant => $name,)*
                }
            }

            /// What it takes and gives.
            pub fn signature(self) -> &'static Signature {
                match self {
                    $(Self::$Variant => &const {
                        Signature {
                            required: &[$($required),*],
                            optional: &[$($($optional),*)?],
                            repeated: catalogue!(@option $($repeated)?),
                            result: $result,
                        }
                    },)*
                }
            }
        }
    };
    (@option) => { None };
    (@option $value:ident) => { Some($value) };
}

// Each line reads: Variant "name" | "alias" (required; optional) ..repeated -> result.
catalogue! {
    /// A built-in function of one row.
    Function {
        Coalesce "coalesce" (ANY) ..ANY -> ANY;
        NullIf "nullIf" (ANY, ANY) -> ANY;
        ValueType "valueType" (ANY) -> STRING;
        Timestamp "timestamp" () -> INTEGER;
        RandomUuid "randomUUID" () -> STRING;
        File "file" (STRING) -> MAP;
        Files "files" (STRING) -> LIST;

        Id "id" (ENTITY) -> INTEGER;
        ElementId "elementId" (ENTITY) -> STRING;
        Labels "labels" (NODE) -> LIST;
        Type "type" (RELATIONSHIP) -> STRING;
        StartNode "startNode" (RELATIONSHIP) -> NODE;
        EndNode "endNode" (RELATIONSHIP) -> NODE;
        Keys "keys" (KEYED) -> LIST;
        Properties "properties" (KEYED) -> MAP;
        Length "length" (PATH) -> INTEGER;
        Nodes "nodes" (PATH) -> LIST;
        Relationships "relationships" (PATH) -> LIST;

        Size "size" (SEQUENCE) -> INTEGER;
        IsEmpty "isEmpty" (SEQUENCE.or(MAP)) -> BOOLEAN;
        Head "head" (LIST) -> ANY;
        Last "last" (LIST) -> ANY;
        Tail "tail" (LIST) -> LIST;
        Reverse "reverse" (SEQUENCE) -> SEQUENCE;
        // The TCK has `range` refuse other types only when it runs.
        Range "range" (ANY, ANY; ANY) -> LIST;

        ToBoolean "toBoolean" (BOOLEAN.or(STRING).or(INTEGER)) -> BOOLEAN;
        ToInteger "toInteger" (SCALAR) -> INTEGER;
        ToFloat "toFloat" (NUMBER.or(STRING)) -> FLOAT;
        ToString "toString" (SCALAR) -> STRING;
        ToBooleanOrNull "toBooleanOrNull" (ANY) -> BOOLEAN;
        ToIntegerOrNull "toIntegerOrNull" (ANY) -> INTEGER;
        ToFloatOrNull "toFloatOrNull" (ANY) -> FLOAT;
        ToStringOrNull "toStringOrNull" (ANY) -> STRING;
        ToBooleanList "toBooleanList" (LIST) -> LIST;
        ToIntegerList "toIntegerList" (LIST) -> LIST;
        ToFloatList "toFloatList" (LIST) -> LIST;
        ToStringList "toStringList" (LIST) -> LIST;

        CharLength "char_length" | "character_length" (STRING) -> INTEGER;
        ToLower "toLower" | "lower" (STRING) -> STRING;
        ToUpper "toUpper" | "upper" (STRING) -> STRING;
        Trim "trim" | "btrim" (STRING; STRING) -> STRING;
        LTrim "ltrim" (STRING; STRING) -> STRING;
        RTrim "rtrim" (STRING; STRING) -> STRING;
        Left "left" (STRING, INTEGER) -> STRING;
        Right "right" (STRING, INTEGER) -> STRING;
        Substring "substring" (STRING, INTEGER; INTEGER) -> STRING;
        Replace "replace" (STRING, STRING, STRING) -> STRING;
        Split "split" (STRING, SEQUENCE) -> LIST;

        Abs "abs" (NUMBER) -> NUMBER;
        Sign "sign" (NUMBER) -> INTEGER;
        Ceil "ceil" | "ceiling" (NUMBER) -> FLOAT;
        Floor "floor" (NUMBER) -> FLOAT;
        Round "round" (NUMBER; INTEGER, STRING) -> FLOAT;
        IsNaN "isNaN" (NUMBER) -> BOOLEAN;
        Rand "rand" () -> FLOAT;
        E "e" () -> FLOAT;
        Pi "pi" () -> FLOAT;
        Sqrt "sqrt" (NUMBER) -> FLOAT;
        Exp "exp" (NUMBER) -> FLOAT;
        Log "log" | "ln" (NUMBER) -> FLOAT;
        Log10 "log10" (NUMBER) -> FLOAT;
        Sin "sin" (NUMBER) -> FLOAT;
        Cos "cos" (NUMBER) -> FLOAT;
        Tan "tan" (NUMBER) -> FLOAT;
        Cot "cot" (NUMBER) -> FLOAT;
        Asin "asin" (NUMBER) -> FLOAT;
        Acos "acos" (NUMBER) -> FLOAT;
        Atan "atan" (NUMBER) -> FLOAT;
        Atan2 "atan2" (NUMBER, NUMBER) -> FLOAT;
        Haversin "haversin" (NUMBER) -> FLOAT;
        Degrees "degrees" (NUMBER) -> FLOAT;
        Radians "radians" (NUMBER) -> FLOAT;
    }
}

catalogue! {
    /// A built-in function of a group of rows.
    Aggregate {
        Count "count" (; ANY) -> INTEGER;
        Collect "collect" (ANY) -> LIST;
        Sum "sum" (NUMBER) -> NUMBER;
        Avg "avg" (NUMBER) -> NUMBER;
        Min "min" (ANY) -> ANY;
        Max "max" (ANY) -> ANY;
        StDev "stDev" (NUMBER) -> FLOAT;
        StDevP "stDevP" (NUMBER) -> FLOAT;
        PercentileCont "percentileCont" (NUMBER, NUMBER) -> FLOAT;
        PercentileDisc "percentileDisc" (NUMBER, NUMBER) -> NUMBER;
    }
}

impl Function {
    /// Whether each call may give another value, so that calls must not be shared or folded.
    pub fn is_random(self) -> bool {
        matches!(self, Self::Rand | Self::RandomUuid)
    }

    /// Whether it waits for a disk, and gives what no graph holds.
    pub fn reads_files(self) -> bool {
        matches!(self, Self::File | Self::Files)
    }
}
