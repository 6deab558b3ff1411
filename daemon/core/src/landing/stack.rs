//! Finds out with few runs whether a stack of merged goals may land, and if not, which goal is to blame.
//!
//! A height is a number of goals on top of the branch, so height 0 is the branch itself.

/// One check that some goals of a stack have.
#[derive(Debug, Clone, Copy)]
pub struct StackedCheck {
    /// The height at which the first of those goals is in.
    pub first_height: usize,
    /// Whether it passed before that goal began. One that did not is only meant to pass from `first_height` on.
    pub passed_before: bool,
}

/// What to do next about a stack. A check is named by its position in the list that was given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StackStep {
    /// Run this check at this height.
    Run {
        /// The check.
        check: usize,
        /// Where it runs.
        height: usize,
    },
    /// The check fails at this height, and not just below. At height 0, the branch fails it by itself.
    Blame {
        /// The check.
        check: usize,
        /// The lowest height that is known to fail.
        height: usize,
    },
    /// Every check passes at the top.
    Land,
}

/// `has_passed` says what is known of a check at a height.
pub fn next_for_stack(
    top: usize,
    checks: &[StackedCheck],
    has_passed: impl Fn(usize, usize) -> Option<bool>,
) -> StackStep {
    let Some(check) = (0..checks.len()).find(|check| has_passed(*check, top) != Some(true)) else {
        return StackStep::Land;
    };
    if has_passed(check, top).is_none() {
        return StackStep::Run { check, height: top };
    }
    let floor = if checks[check].passed_before { 0 } else { checks[check].first_height };
    let failing = (floor..=top).find(|height| has_passed(check, *height) == Some(false)).unwrap_or(top);
    let first_unknown =
        (floor..failing).rfind(|height| has_passed(check, *height) == Some(true)).map_or(floor, |passing| passing + 1);
    if first_unknown == failing {
        StackStep::Blame { check, height: failing }
    } else {
        StackStep::Run { check, height: (first_unknown + failing) / 2 }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    /// Plays a stack of 100 goals whose one check fails from `first_failing` up. Gives the end, and the number of runs.
    fn play(check: StackedCheck, first_failing: usize) -> (StackStep, usize) {
        let mut known = HashMap::new();
        loop {
            match next_for_stack(100, &[check], |_, height| known.get(&height).copied()) {
                StackStep::Run { height, .. } => assert_eq!(known.insert(height, height < first_failing), None),
                end => return (end, known.len()),
            }
        }
    }

    #[test]
    fn a_good_stack_is_checked_once_and_a_bad_one_is_bisected() {
        let check = StackedCheck { first_height: 40, passed_before: true };
        assert_eq!(play(check, 101), (StackStep::Land, 1));
        for height in 0..=100 {
            let (end, runs) = play(check, height);
            assert!(end == StackStep::Blame { check: 0, height } && runs <= 8, "{height}: {end:?} after {runs} runs");
        }
    }

    #[test]
    fn a_check_that_a_goal_was_to_make_pass_blames_nothing_below_that_goal() {
        let (end, _) = play(StackedCheck { first_height: 40, passed_before: false }, 0);
        assert_eq!(end, StackStep::Blame { check: 0, height: 40 });
    }
}
