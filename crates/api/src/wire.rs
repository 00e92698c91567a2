//! Declares wire types once for JSON, with Go's conventions, and for schemas.

use serde::{Deserialize, Deserializer};

/// Declares structs whose fields are all public and are written in camel case, in the order given.
///
/// Reading treats a missing or null field as its zero value and skips unknown ones, as Go does. A word before each
/// field says how it is written:
/// - `optional`: left out when it has its zero value.
/// - `required`: always written, and the schema demands it.
/// - `always`: always written, but the schema does not demand it.
/// - `inline`: its fields are written in its place.
///
/// `object_header` stands for the fields that every kind begins with: `api_version`, `kind` and `metadata`.
macro_rules! wire_structs {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident { $($fields:tt)* })+) => {
        $($crate::wire::wire_structs!(@fields [$(#[$meta])*] [$vis struct $name] [] $($fields)*);)+
    };
    (@fields [$($meta:tt)*] [$($head:tt)*] [$($done:tt)*]) => {
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        #[schemars(!default)]
        $($meta)*
        $($head)* { $($done)* }
    };
    (@fields $meta:tt $head:tt $done:tt object_header, $($rest:tt)*) => {
        $crate::wire::wire_structs!(@fields $meta $head $done
            /// The group and version of this object.
            optional api_version: String,
            /// The kind of this object.
            optional kind: String,
            /// Its name, labels and the like.
            optional metadata: crate::ObjectMeta,
        $($rest)*);
    };
    (@fields $meta:tt $head:tt [$($done:tt)*] $(#[$attr:meta])* optional $field:ident: $ty:ty, $($rest:tt)*) => {
        $crate::wire::wire_structs!(@fields $meta $head [$($done)* $(#[$attr])*
            #[serde(deserialize_with = "crate::wire::null_as_zero", skip_serializing_if = "crate::wire::is_zero")]
            pub $field: $ty,
        ] $($rest)*);
    };
    (@fields $meta:tt $head:tt [$($done:tt)*] $(#[$attr:meta])* required $field:ident: $ty:ty, $($rest:tt)*) => {
        $crate::wire::wire_structs!(@fields $meta $head [$($done)* $(#[$attr])*
            #[serde(deserialize_with = "crate::wire::null_as_zero")]
            pub $field: $ty,
        ] $($rest)*);
    };
    (@fields $meta:tt $head:tt [$($done:tt)*] $(#[$attr:meta])* always $field:ident: $ty:ty, $($rest:tt)*) => {
        $crate::wire::wire_structs!(@fields $meta $head [$($done)* $(#[$attr])*
            #[serde(deserialize_with = "crate::wire::null_as_zero")]
            #[schemars(skip_serializing_if = "crate::wire::is_zero")]
            pub $field: $ty,
        ] $($rest)*);
    };
    (@fields $meta:tt $head:tt [$($done:tt)*] $(#[$attr:meta])* inline $field:ident: $ty:ty, $($rest:tt)*) => {
        $crate::wire::wire_structs!(@fields $meta $head [$($done)* $(#[$attr])*
            #[serde(flatten)]
            pub $field: $ty,
        ] $($rest)*);
    };
}

/// Declares enums that are written as the name of the variant.
macro_rules! wire_enums {
    ($($(#[$meta:meta])* $vis:vis enum $name:ident { $($variants:tt)* })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        $vis enum $name { $($variants)* }
    )+};
}

pub(crate) use {wire_enums, wire_structs};

pub(crate) fn null_as_zero<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

pub(crate) fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
