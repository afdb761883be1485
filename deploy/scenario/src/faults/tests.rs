use sepset_link::fault::Bursts;
use sepset_model::{Interface, Link, Stream};

use super::*;

/// The chain a0 - a1 - a2.
fn chain() -> Topology {
    let link = |ends| Link { ends, says: [(); 2].map(|()| Some(Interface::new([]))) };
    Topology { agents: Topology::numbered(3), links: vec![link([0, 1]), link([1, 2])] }
}

fn refusal(text: &str) -> String {
    parse(text, &chain()).unwrap_err().to_string()
}

#[test]
fn every_fault_is_written_as_it_is_read() {
    for text in [
        r#"{"outage":0.3,"burst":5.0,"link":["a0","a1"],"at":2,"for":"1 step","every":"4 steps"}"#,
        r#"{"loss":0.1,"from":"a1","to":"a0","after":"5ms","for":"1s","every":"2s","until":9}"#,
        r#"{"duplicate":0.5,"link":["a2","coordinator"]}"#,
        r#"{"delay":"20ms","jitter":"5ms","to":"a1"}"#,
        r#"{"bandwidth":"80000bit"}"#,
        r#"{"cut":["a1","a2"],"from":"a2"}"#,
        r#"{"isolate":"a1","at":2,"for":"2 steps"}"#,
        r#"{"partition":[["coordinator","a0"],["a2"]]}"#,
        r#"{"kill":"a2","for":"1s","every":"10 steps"}"#,
        r#"{"pause":"coordinator","for":"1s"}"#,
        r#"{"think":"measured","agent":"a0"}"#,
    ] {
        let fault = parse(text, &chain()).unwrap();
        assert_eq!(write(&fault, &chain().agents).to_string(), text);
        let stored = serde_json::to_string(&fault).unwrap();
        assert_eq!(serde_json::from_str::<Fault>(&stored).unwrap(), fault);
    }
}

#[test]
fn faults_stored_in_format_1_still_open() {
    let period = r#"{"at":3,"after":{"secs":0,"nanos":0},"length":{"steps":2}}"#;
    for (stored, text) in [
        (r#"{"outage":[0.3,null]}"#.into(), "outage: 0.3"),
        (
            r#"{"loss":[1.0,["coordinator",{"agent":1}]]}"#.into(),
            "loss: 1, link: [coordinator, a1]",
        ),
        (format!(r#"{{"kill":[{{"agent":2}},{period}]}}"#), "kill: a2, at: 3, for: 2 steps"),
    ] {
        assert_eq!(serde_json::from_str::<Fault>(&stored).unwrap(), parse(text, &chain()).unwrap());
    }
}

#[test]
fn rates_are_in_bits_or_bytes() {
    for (text, bits) in [("80kbit", 8e4), ("1.5 Mbit/s", 1.5e6), ("10kB", 8e4), ("1e3B", 8e3)] {
        assert_eq!(units::rate(text).unwrap(), bits);
    }
}

#[test]
fn what_cannot_mean_anything_is_refused() {
    for (text, cause) in [
        ("outage: 0.9, burst: 2", "`burst` is at least 9 for a share of 0.9"),
        ("loss: 0.1, burst: 0.5", "`burst` is at least 1 "),
        ("loss: 0.1, every: 5 steps", "begin again before it has ended"),
        ("kill: a0, for: 2s, every: 1s", "begin again before it has ended"),
        ("cut: [a0, a1], for: 1 step, every: 1s", "cannot repeat by the clock"),
        ("loss: 0.1, from: a0, to: a2", "no link joins `a0` and `a2`"),
        ("cut: [a0, a1], from: a2", "runs that way"),
        ("loss: 0.1, from: coordinator", "must be an agent"),
        ("partition: [a0, a1]", "two or more groups"),
        ("partition: [[a0], [a1, a0]]", "`a0` is listed twice"),
        ("bandwidth: 80", "not a rate"),
        ("bandwidth: 0kbit", "not a rate"),
        ("delay: 18446744073709551615s 1000000000ns", "limit of a year"),
        ("delay: 500ms 1844674407 3709551615s500ms", "limit of a year"),
        ("delay: 300d 300d", "limit of a year"),
        ("pause: a0, at: 5, until: 5", "end before it begins"),
    ] {
        assert!(refusal(text).contains(cause), "{text}: {}", refusal(text));
    }
}

/// The steps in which a log has a0 - a1 down.
fn logged(contents: &str) -> Result<Vec<u32>, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("links.csv");
    std::fs::write(&file, contents).unwrap();
    let fault = parse(&format!("schedule: {file:?}"), &chain()).map_err(|r| r.to_string())?;
    let ends = [0, 1].map(Party::Agent);
    let is_down = |&step: &u32| fault.has_down(ends, step, &Stream::new(0), &mut Bursts::default());
    Ok((0..12).filter(is_down).collect())
}

#[test]
fn a_log_saved_by_a_spreadsheet_reads_as_a_clean_one() {
    for contents in [
        "step,a,b,up\n3,a0,a1,0\n5,a0,a1,1\n9,a1,a0,0\n10,a1,a0,1\n",
        "\u{feff}Field trial;;;;\r\nStep;A;B;Up;rssi\r\n3,0;a0;a1;FALSE;-91,5\r\n;;;;\r\n\
         10,0;a1;a0;TRUE;-60\r\n5,0;\"a0\";a1 ;TRUE;-55\r\n9,0;a1;a0;FALSE;-97\r\n",
        "up\tb\ta\tstep\n0.0\ta0\ta1\t3\n0.0\ta0\ta1\t4\n1.0\ta0\ta1\t5\n0\ta0\ta1\t9\nyes\ta0\ta1\t10",
    ] {
        assert_eq!(logged(contents), Ok(vec![3, 4, 9]), "{contents}");
    }
}

#[test]
fn a_bad_row_of_a_log_is_pointed_at() {
    for (row, place, cause) in [
        ("2.5,a0,a1,0", ":3:1", "expected a step"),
        ("4,a0,a1,2", ":3:9", "1 for up or 0 for down"),
        ("4,a0,a9,0", ":3:6", "there is no agent `a9`"),
        ("4,a0,a2,0", ":3:3", "no link joins"),
        ("1,a1,a0,1", ":3:9", "both up and down in step 1"),
    ] {
        let refusal = logged(&format!("step,a,b,up\n1,a0,a1,0\n{row}\n")).unwrap_err();
        assert!(refusal.contains(&format!("links.csv{place}")), "{refusal}");
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn the_logs_of_all_faults_share_the_memory_limit() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("links.csv");
    std::fs::write(&file, format!("step,a,b,up\n1,a0,a1,0{}", " ".repeat(1 << 20))).unwrap();
    let list = format!("[&log {{schedule: {file:?}}}{}]", ", *log".repeat(20));
    let list = Document::parse("test", list).unwrap();
    let limits = crate::Limits { memory: 16 << 20, ..Default::default() };
    let input = Input { limits, ..Input::default() };
    let refusal = Faults::read(Some(list.root()), None, &input, Shape::default()).err().unwrap();
    assert!(refusal.to_string().contains("--memory"), "{refusal}");
}

#[test]
fn each_use_of_an_aliased_partition_counts_towards_the_memory_limit() {
    let group = Topology::numbered(1000).join(", ");
    let list = format!("[&cut {{partition: [[{group}], [b]]}}{}]", ", *cut".repeat(200));
    let list = Document::parse("test", list).unwrap();
    let limits = crate::Limits { memory: 16 << 20, ..Default::default() };
    let input = Input { limits, ..Input::default() };
    let refusal = Faults::read(Some(list.root()), None, &input, Shape::default()).err().unwrap();
    assert!(refusal.to_string().contains("--memory"), "{refusal}");
}
