//! Fills in `~/`, `${NAME}` and `${NAME:-fallback}`.

type Lookup<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

/// A variable with no value leaves nothing.
pub fn expand(text: &str, variable: Lookup) -> String {
    fill(text, variable).0
}

/// `None` if a variable has neither a value nor a fallback.
pub fn expand_fully(text: &str, variable: Lookup) -> Option<String> {
    let (filled, is_whole) = fill(text, variable);
    is_whole.then_some(filled)
}

fn fill(text: &str, variable: Lookup) -> (String, bool) {
    let (mut filled, mut rest, mut is_whole) = (String::new(), text, true);
    while let Some((before, more)) = rest.split_once("${")
        && let Some((inner, after)) = more.split_once('}')
    {
        let (name, fallback) = inner.split_once(":-").map_or((inner, None), |(name, fallback)| (name, Some(fallback)));
        let value = variable(name).filter(|value| !value.is_empty()).or(fallback.map(String::from));
        is_whole &= value.is_some();
        filled += before;
        filled.extend(value);
        rest = after;
    }
    (filled + rest, is_whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_braced_variables_are_filled_in() {
        let variable = &mut |name: &str| (name != "UNSET").then(|| name.replace("EMPTY", "").replace('A', "${B}"));
        assert_eq!(expand("$A ${A} ${UNSET}|${UNSET:-x:-y} ${EMPTY:-z} ${open", variable), "$A ${B} |x:-y z ${open");
        assert_eq!(["${EMPTY}/", "${UNSET:-}/"].map(|text| expand_fully(text, variable)), [None, Some("/".into())]);
    }
}
