//! Seeded, with `serde_json_path` (RFC 9535) and `jsonschema` as the judges.

use std::collections::BTreeSet;

use fastrand::Rng;
use hostward_content::{Boundary, FieldRule, Path, TargetKind};
use serde_json::{Map, Value, json};
use serde_json_path::JsonPath;

use crate::support::*;

const NAMES: [&str; 3] = ["a", "b", "c'\" é"];
const STEPS: [&str; 16] = [
    ".a",
    ".a",
    ".b",
    "['b']",
    r#"['c\'" é']"#,
    ".*",
    "[*]",
    "[*]",
    "[0]",
    "[1]",
    "[-1]",
    "[:2]",
    "[1:]",
    "[-2:]",
    "[::2]",
    "[-9:-1:2]",
];

/// Every string, and every key outside [`NAMES`], holds a marker of its own, like `<12>`.
struct Cases {
    rng: Rng,
    markers: usize,
}

impl Cases {
    fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), markers: 0 }
    }

    fn marked(&mut self) -> String {
        self.markers += 1;
        let length = if self.rng.u8(..4) == 0 { self.rng.usize(..150) } else { 0 };
        let tail: String = (0..length)
            .filter_map(|_| self.rng.choice("\"\"\"\\]}aaaaaaé\n".chars().collect::<Vec<_>>()))
            .collect();
        format!("<{}>{tail}", self.markers)
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.rng.usize(if depth == 0 {
            0..6
        } else if depth >= 3 {
            6..14
        } else {
            0..14
        }) {
            0 => self.rng.choice([json!(null), json!(true), json!(7), json!(-1.5)]).unwrap(),
            1..6 => self.marked().into(),
            6..10 => (0..self.rng.usize(..4)).map(|_| self.value(depth - 1)).collect(),
            _ => {
                let mut members = Map::new();
                for _ in 0..self.rng.usize(..5) {
                    let key =
                        NAMES.get(self.rng.usize(..4)).map_or_else(|| self.marked(), |name| (*name).into());
                    members.insert(key, self.value(depth - 1));
                }
                members.into()
            }
        }
    }

    fn path(&mut self) -> String {
        (0..self.rng.usize(..4)).fold("$".to_owned(), |path, _| path + self.rng.choice(STEPS).unwrap())
    }

    fn keep(&mut self, rules: &[FieldRule]) -> Vec<(String, FieldRule)> {
        let paths: BTreeSet<String> =
            (0..self.rng.usize(1..6)).map(|_| Path::parse(&self.path()).unwrap().to_string()).collect();
        paths.into_iter().map(|path| (path, self.rng.choice(rules).unwrap().clone())).collect()
    }
}

fn markers(text: &str) -> BTreeSet<String> {
    text.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0.to_owned())).collect()
}

fn boundary(keep: &[(String, FieldRule)]) -> Boundary {
    projected(&keep.iter().map(|(path, rule)| (path.as_str(), rule.clone())).collect::<Vec<_>>(), None, None)
}

#[test]
fn paths_agree_with_rfc_9535() {
    let mut selected = 0;
    for (seed, tail) in (0..1500).flat_map(|seed| ["", ".*", ".*.*"].map(|tail| (seed, tail))) {
        let mut cases = Cases::new(seed);
        let (value, text) = (cases.value(3), cases.path() + tail);
        let (path, expected) =
            (Path::parse(&text).unwrap(), JsonPath::parse(&text).unwrap().query(&value).all());
        assert_eq!(path.select(&value), expected, "seed {seed}: {text}");
        assert_eq!(Path::parse(&path.to_string()).unwrap(), path);

        // The streaming projection keeps exactly the strings that the path selects.
        let admitted = Server::keeping(&[(&text, FieldRule::Text)]).structured(&value);
        let (kept, everything) = (kept(&admitted), JsonPath::parse("$..*").unwrap());
        let mut shown: Vec<&str> = everything.query(&kept).into_iter().filter_map(Value::as_str).collect();
        let mut wanted: Vec<&str> = expected.into_iter().filter_map(Value::as_str).collect();
        // The rule also shows numbers and booleans as text.
        shown.retain(|text| text.starts_with('<'));
        shown.sort_unstable();
        wanted.sort_unstable();
        assert_eq!(shown, wanted, "seed {seed}: {text} of {value}");
        selected += wanted.len();
    }
    assert!(selected > 300, "the cases selected only {selected} strings");
}

#[test]
fn only_kept_strings_appear_and_the_schema_holds() {
    let rules = [
        FieldRule::Text,
        FieldRule::Text,
        FieldRule::MaxChars(8),
        FieldRule::Handle,
        FieldRule::OrHandle(Box::new(FieldRule::Number)),
        FieldRule::Number,
        FieldRule::Boolean,
        FieldRule::Date,
        FieldRule::Token(TargetKind::Object),
        FieldRule::OneOf(vec![json!(7), json!("x")]),
        FieldRule::pattern("(?s).+").unwrap(),
    ];
    let mut fitted = 0;
    for seed in 0..1500 {
        let mut cases = Cases::new(seed);
        let (value, keep) = (cases.value(3), cases.keep(&rules));
        let server =
            Server::with(Boundary { max_result: [40, 1 << 20][cases.rng.usize(..2)], ..boundary(&keep) });
        let admitted =
            if cases.rng.bool() { server.structured(&value) } else { server.text(&format!("{value:#}")) };

        let mut allowed = BTreeSet::new();
        for (path, rule) in &keep {
            for node in JsonPath::parse(path).unwrap().query_located(&value) {
                allowed.extend(node.node().as_str().filter(|_| rule.taints()).into_iter().flat_map(markers));
            }
            // A key may be shown if it is on the way to where a path leads.
            for end in path.match_indices("[*]").map(|(at, star)| at + star.len()) {
                for node in JsonPath::parse(&path[..end]).unwrap().query_located(&value) {
                    allowed.extend(markers(&node.location().to_json_pointer()));
                }
            }
        }
        let shown = markers(&bytes(&admitted));
        assert!(shown.is_subset(&allowed), "seed {seed}: {shown:?} of {value} under {keep:?}");
        assert!(shown.is_empty() || admitted.label().tainted, "seed {seed}");
        if !admitted.is_error() {
            let schema = server.boundary.projection.as_ref().unwrap().output_schema();
            assert!(jsonschema::is_valid(schema, &kept(&admitted)), "seed {seed}: {schema}");
            fitted += 1;
        }
    }
    assert!(fitted > 750, "only {fitted} cases fitted");
}

#[test]
fn unprojected_data_is_spliced_as_it_came() {
    for seed in 0..500 {
        let value = Cases::new(seed).value(4);
        let (pretty, nested) = (format!("{value:#}"), json!([value.to_string()]).to_string());
        assert_says(&Server::default().structured(&pretty), &pretty);
        assert_eq!(first_text(&Server::default().text(&pretty)), pretty, "seed {seed}");
        assert_eq!(first_text(&Server::default().text(&nested)), nested, "seed {seed}");
    }
}
