//! What the checks know of a value before it exists.

use std::fmt;

/// The set of types that a value may have. Null belongs to every set.
///
/// ```
/// use cypherflow_cypher::Types;
///
/// assert_eq!(Types::NODE.or(Types::MAP).to_string(), "a map or a node");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u16);

impl Types {
    /// A boolean.
    pub const BOOLEAN: Self = Self(1);
    /// An integer.
    pub const INTEGER: Self = Self(1 << 1);
    /// A float.
    pub const FLOAT: Self = Self(1 << 2);
    /// A string.
    pub const STRING: Self = Self(1 << 3);
    /// A list.
    pub const LIST: Self = Self(1 << 4);
    /// A map.
    pub const MAP: Self = Self(1 << 5);
    /// A node.
    pub const NODE: Self = Self(1 << 6);
    /// A relationship.
    pub const RELATIONSHIP: Self = Self(1 << 7);
    /// A path.
    pub const PATH: Self = Self(1 << 8);
    /// Anything.
    pub const ANY: Self = Self((1 << 9) - 1);
    /// An integer or a float.
    pub const NUMBER: Self = Self::INTEGER.or(Self::FLOAT);
    /// A node or a relationship.
    pub const ENTITY: Self = Self::NODE.or(Self::RELATIONSHIP);
    /// Whatever has properties: a map, a node or a relationship.
    pub const KEYED: Self = Self::ENTITY.or(Self::MAP);

    /// The types of either set.
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the sets have a type in common.
    pub const fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Wider sets come first, so that they stand for their members.
        const NAMES: [(Types, &str); 11] = [
            (Types::ANY, "any value"),
            (Types::NUMBER, "a number"),
            (Types::BOOLEAN, "a boolean"),
            (Types::INTEGER, "an integer"),
            (Types::FLOAT, "a float"),
            (Types::STRING, "a string"),
            (Types::LIST, "a list"),
            (Types::MAP, "a map"),
            (Types::NODE, "a node"),
            (Types::RELATIONSHIP, "a relationship"),
            (Types::PATH, "a path"),
        ];
        let mut left = self.0;
        for (Types(bits), name) in NAMES {
            if left & bits == bits {
                if left != self.0 {
                    f.write_str(if left == bits { " or " } else { ", " })?;
                }
                f.write_str(name)?;
                left &= !bits;
            }
        }
        Ok(())
    }
}
