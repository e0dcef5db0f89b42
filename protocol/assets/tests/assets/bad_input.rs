use super::*;

fn failure(prefabs: &[String]) -> Unreadable {
    read_as("96.0.1", prefabs, None).err().expect("it was read")
}

#[test]
fn what_is_not_a_prefab_is_named() {
    let conflicted = base().replacen("  m_Name: Base\n", "<<<<<<< HEAD\n  m_Name: Base\n=======\n>>>>>>> other\n", 1);
    let line = conflicted.lines().position(|line| line.starts_with("<<<")).unwrap() as u32 + 1;
    for (text, why) in [
        (conflicted, Unreadable::MergeConflict(line)),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n".into(), Unreadable::LfsPointer),
        ("\0\0\0\u{16}2022.3.20f1\0".repeat(20), Unreadable::Binary),
        ("\r\n".into(), Unreadable::Empty),
    ] {
        assert_eq!(failure(&[text]), why);
    }
}

#[test]
fn line_ends_a_mark_and_text_that_yaml_forbids_change_nothing() {
    let awkward = base().replace("  m_Name: \n", "  m_Name: \n  m_text: 'one\n\n    syncScale: 1\n\n'\n");
    let options =
        |text: String| Vec::from_iter(read(&[text], None).objects[0].components.iter().map(|it| it.options.clone()));
    for text in [format!("\u{feff}{}", base().replace('\n', "\r\n")), awkward] {
        assert_eq!(options(text), options(base()));
    }
}

#[test]
fn a_prefab_that_contains_itself_is_refused_and_its_users_are_in_doubt() {
    let holding = |guid| file(&[object(10, "Loop", 0, &[], &[(IDENTITY, "")]), instance(400, guid, 11, &[], "")]);
    assert_eq!(failure(&[holding(1)]), Unreadable::ContainsItself);
    let found = read(&[holding(2), holding(1)], None);
    assert_eq!((listing(&found), found.missing.len()), (vec!["Last: ?".into()], 0));
}

#[test]
fn prefabs_that_double_at_every_level_are_cut_off() {
    let level = |below: u128| {
        let halves =
            [instance(1i64 << (below + 10), below, 11, &[], ""), instance(3i64 << (below + 10), below, 11, &[], "")];
        file(&[object(10, "Level", 0, &[], &[(IDENTITY, "")]), halves.concat()])
    };
    let levels = Vec::from_iter([file(&[object(10, "Leaf", 0, &[], &[])])].into_iter().chain((1..19).map(level)));
    assert_eq!(failure(&levels), Unreadable::TooLarge);
}

#[test]
fn only_a_missing_script_that_was_networked_takes_an_index() {
    let scripts = [(IDENTITY, ""), (0x77, "color: 1"), (0x88, "syncMode: 0\nsyncInterval: 0"), (0xA, "")];
    let found = read(&[file(&[object(10, "Door", 0, &[], &scripts)])], None);
    assert_eq!(listing(&found), ["Last: a missing script A?"]);
    assert_eq!(Vec::from_iter(found.missing.iter().map(|it| it.guid)), [Some(Guid(0x88))]);
}

#[test]
fn a_file_that_is_cut_short_is_in_doubt_and_a_garbled_one_is_survived() {
    let whole = base();
    for end in whole.match_indices("--- ").map(|(at, _)| at) {
        let found = listing(&read(&[whole[..end].into()], None));
        assert!(found.iter().all(|line| line.ends_with('?')), "{found:?} at {end}");
    }
    for at in 0..whole.len() {
        let mut garbled = whole.clone();
        garbled.replace_range(at..=at, ["é", "1", "\n", "{"][at % 4]);
        assert!(read_as("96.0.1", &[garbled], None).map_or(0, |found| found.objects.len()) <= 1);
    }
}
