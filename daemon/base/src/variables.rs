//! Fills in `${NAME}` and `${NAME:-fallback}`. A variable that is empty counts as one that is not set.

/// Gives the value of the variable with this name.
type VariableLookup<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

/// Fills in the variables in `text`. One with neither a value nor a fallback becomes nothing.
pub fn expand(text: &str, lookup: VariableLookup) -> String {
    Expansion::of(text, lookup).text
}

/// Fills in the variables in `text`. Returns `None` if one has neither a value nor a fallback.
pub fn expand_fully(text: &str, lookup: VariableLookup) -> Option<String> {
    let expansion = Expansion::of(text, lookup);
    if expansion.lacks_a_value { None } else { Some(expansion.text) }
}

#[derive(Default)]
struct Expansion {
    text: String,
    lacks_a_value: bool,
}

impl Expansion {
    fn of(mut rest: &str, lookup: VariableLookup) -> Self {
        let mut expansion = Self::default();
        while let Some((before, opened)) = rest.split_once("${")
            && let Some((reference, after)) = opened.split_once('}')
        {
            let (name, fallback) = match reference.split_once(":-") {
                Some((name, fallback)) => (name, Some(fallback.to_owned())),
                None => (reference, None),
            };
            expansion.text += before;
            match lookup(name).filter(|value| !value.is_empty()).or(fallback) {
                Some(value) => expansion.text += &value,
                None => expansion.lacks_a_value = true,
            }
            rest = after;
        }
        expansion.text += rest;
        expansion
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_braced_variables_are_filled_in() {
        let lookup = &mut |name: &str| (name != "UNSET").then(|| name.replace("EMPTY", "").replace('A', "${B}"));
        assert_eq!(expand("$A ${A} ${UNSET}|${UNSET:-x:-y} ${EMPTY:-z} ${open", lookup), "$A ${B} |x:-y z ${open");
        assert_eq!(["${EMPTY}/", "${UNSET:-}/"].map(|text| expand_fully(text, lookup)), [None, Some("/".into())]);
    }
}
