use reasonix_proto::SessionId;

use super::*;

#[track_caller]
fn objectives(text: &str, name: &str) -> Vec<String> {
    read(text, name).unwrap().items.into_iter().map(|item| item.objective).collect()
}

#[test]
fn lists_are_read_as_people_write_them() {
    let lists = [
        "A\nB",
        "\u{feff}A\r\n\r\n  B  \r\n",
        "# Tonight\nA\rB",
        "- A\n* B\n-\n",
        "Tonight:\n1. A\n2) B",
        " 9. A\n10. B",
        "- A\n - B",
        "    • A\n    •B",
        "---\ntags:\n- night\n---\nTitle\n=====\n\n- A\n\n---\n\n- B\n<!--\n- C\n-->",
        "Intro.\n\n```\n- [ ] C\n```\n\n- [x] C\n  more of it\n-[ ] A\n- [X] D\n  - [] B",
        "- Parser\n  - [ ] A\n- Docs\n\t1. [ ]\u{a0}B",
        "[ ] A\n[x] C\n[ ] B",
        r#"["A", {"objective": "B", "max_steps": 3}]"#,
        "{\"title\": \"A\", \"body\": \"\", \"labels\": []}\n\n{\"title\": \"B\", \"body\": null}",
    ];
    for list in lists {
        assert_eq!(objectives(list, "stdin"), ["A", "B"], "{list:?}");
    }
    for line in
        ["[bug] A", "#12 is open", "-v is ignored", "3.5 is wrong", "{name} is empty", "*A* is wrong", "[x](y) is dead"]
    {
        assert_eq!(objectives(line, "stdin"), [line]);
    }
}

#[test]
fn an_item_has_what_is_under_it() {
    let list = "- [ ] A\n  - [ ] inner\n\n  ```\n- [ ] code\n  ```\n- [ ] B\nwrapped\n\nThe end.";
    assert_eq!(objectives(list, "a.md"), ["A\n  - [ ] inner\n\n  ```\n- [ ] code\n  ```", "B\nwrapped"]);
    assert_eq!(read(list, "a.md").unwrap().warnings, ["text that is not part of an open task is skipped, on line 10"]);
    assert_eq!(objectives("1. A\n   - one\n     two\n2. B", "a.txt"), ["A\n- one\n  two", "B"]);
    assert_eq!(objectives(r#"[{"title": "A", "body": "b\r\nc", "url": "u"}]"#, "stdin"), ["A\n\nb\nc\n\nu"]);
}

#[test]
fn a_mistake_names_its_line() {
    let too_long = "A\n".repeat(10_001);
    for (list, line, words) in [
        ("- A\nB\n- C", 2, "no bullet"),
        ("- A\n```\n- B", 2, "never ends"),
        ("[\n{\"objective\": \"A\"},\n{\"objective\": \"B\", \"verfy\": \"x\"}]", 3, "\"verfy\""),
        ("{\"objective\": \"A\"}\n{\"objective\": \"B\",}", 2, "not valid JSON"),
        ("{\"objective\": \"A\"}\n\n{\"verify\": \"x\"}", 3, "no objective"),
        ("[\"A\",\n7]", 2, "not an object"),
        (&too_long, 10_001, "10000 items"),
    ] {
        let mistake = read(list, "a.txt").unwrap_err();
        assert!(mistake.line == line && mistake.message.contains(words), "{mistake:?}");
    }
}

#[test]
fn an_item_comes_after_those_that_it_names() {
    let order_of = |list: &str| in_order_of_dependencies(&read(list, "stdin").unwrap().items);
    let list = r#"[{"title": "A", "after": ["b", "C", 7]}, {"objective": "B", "id": "b"}, "C"]"#;
    let of_first = vec![Predecessor::Item(1), Predecessor::Item(2), Predecessor::Goal(SessionId(7))];
    assert_eq!(order_of(list), Ok(vec![(1, vec![]), (2, vec![]), (0, of_first)]));
    for (list, words) in [
        (r#"[{"title": "A", "after": "B"}, {"title": "B", "after": "A"}]"#, "circle"),
        (r#"[{"title": "A", "after": "Z"}]"#, "no item is called"),
        (r#"[{"title": "A", "after": "B"}, "B", "B"]"#, "several items"),
    ] {
        assert!(order_of(list).unwrap_err().message.contains(words));
    }
}
