//! Enums that later versions add values to.
//!
//! A client may be older than its daemon, and must still show a list in which one value is new to it. The daemon must
//! never act on a value that it does not know, whether that comes from a log, a request or a model. So such a value is
//! an error, except inside [`tolerating_unknown_values`], where it is read as the enum's `Unrecognised` variant.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

thread_local! {
    /// serde has no way to pass a setting down through flattened and tagged types, so it travels beside them.
    static IS_TOLERANT: Cell<bool> = const { Cell::new(false) };
}

/// Runs `parse`, in which a value from a later version becomes `Unrecognised`. Use it only for what is to be shown.
pub fn tolerating_unknown_values<T>(parse: impl FnOnce() -> T) -> T {
    struct RestoreOnDrop(bool);
    impl Drop for RestoreOnDrop {
        fn drop(&mut self) {
            IS_TOLERANT.set(self.0);
        }
    }
    let _restore = RestoreOnDrop(IS_TOLERANT.replace(true));
    parse()
}

/// The content of the last, untagged variant of an enum whose variants have fields. It takes whatever the other
/// variants do not, but only inside [`tolerating_unknown_values`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UnrecognisedValue(pub serde_json::Value);

impl<'de> Deserialize<'de> for UnrecognisedValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !IS_TOLERANT.get() {
            return Err(de::Error::custom("this version does not know the value"));
        }
        Deserialize::deserialize(deserializer).map(Self)
    }
}

/// An entry of a list that is read for showing. One that this version cannot read, such as a session of a new `kind`,
/// is kept as JSON, so that it does not fail the whole list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ListEntry<T> {
    /// An entry that this version can read.
    Known(T),
    /// An entry from a later version.
    #[schemars(skip)]
    Unrecognised(UnrecognisedValue),
}

impl<T> ListEntry<T> {
    /// The entry, if this version can read it.
    pub fn known(self) -> Option<T> {
        match self {
            Self::Known(entry) => Some(entry),
            Self::Unrecognised(_) => None,
        }
    }
}

impl UnrecognisedValue {
    /// The string under one of its keys, such as `id` or `kind`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }
}

/// The variant among `known` that has this name.
pub(crate) fn variant_named<T, E>(name: &str, known: &[T], unrecognised: T) -> Result<T, E>
where
    T: Copy + Into<&'static str>,
    E: de::Error,
{
    match known.iter().find(|variant| (**variant).into() == name) {
        Some(variant) => Ok(*variant),
        None if IS_TOLERANT.get() => Ok(unrecognised),
        None => {
            let names: Vec<String> = known.iter().map(|variant| format!("`{}`", (*variant).into())).collect();
            Err(E::custom(format_args!("unknown variant `{name}`, expected one of {}", names.join(", "))))
        }
    }
}

/// Declares an enum without fields that later versions may add to, with the case of its names on the wire.
///
/// It gains the variant `Unrecognised`, and is displayed and parsed by its names on the wire.
macro_rules! growing_enum {
    ($(#[$meta:meta])* pub enum $name:ident as $case:literal { $($(#[$variant_meta:meta])* $variant:ident,)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::IntoStaticStr)]
        $(#[$meta])*
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
            /// A value from a later version. Only code that shows things ever meets it.
            #[serde(rename = "unknown")]
            #[strum(to_string = "unknown")]
            #[schemars(skip)]
            Unrecognised,
        }

        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                $crate::growing::variant_named(name, &[$(Self::$variant),*], Self::Unrecognised)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use growing_enum;

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::{Standing, WaitReason, authority::Mode, surface::Surface};

    #[test]
    fn a_later_value_is_an_error_unless_it_is_only_to_be_shown() {
        for name in ["audited", "unknown"] {
            assert!(from_value::<Mode>(json!(name)).is_err());
            assert_eq!(tolerating_unknown_values(|| from_value::<Mode>(json!(name))).unwrap(), Mode::Unrecognised);
        }
        let surface = json!({"extension": "a", "id": "b", "kind": "chart"});
        assert!(from_value::<Surface>(surface.clone()).is_err());
        assert!(tolerating_unknown_values(|| from_value::<Surface>(surface)).is_ok());
    }

    #[test]
    fn what_is_known_of_a_standing_is_kept() {
        let shown = |state, reason: Option<&str>| {
            let wire = json!({"state": state, "reason": reason});
            let is_known = from_value::<Standing>(wire.clone()).is_ok();
            (tolerating_unknown_values(|| from_value::<Standing>(wire)).unwrap(), is_known)
        };
        assert_eq!(shown("waiting", Some("input")), (Standing::Waiting(WaitReason::Input), true));
        assert_eq!(shown("waiting", Some("moon")), (Standing::Waiting(WaitReason::Unrecognised), false));
        assert_eq!(shown("landing", None), (Standing::Unrecognised, false));
        assert_eq!(shown("active", Some("checking")), (Standing::Active, false));
        assert_eq!(shown("waiting", Some("moon")).0.to_string(), "waiting (unknown)");
    }
}
