//! Every seed reaches its target's properties, and passes them. So do inputs that are made from the seeds, the same in
//! every run. `HOSTWARD_FUZZ_FACTOR` multiplies their number.

#![allow(clippy::panic, clippy::unwrap_used, reason = "a finding is a panic")]

use std::path::Path;
use std::{env, fs, panic};

use fastrand::Rng;

/// What parsers tend to mishandle.
const PIECES: [&str; 32] = [
    "\"",
    "'",
    "\\",
    "\n",
    "\r\n",
    "\t",
    " ",
    "\0",
    "\u{1b}[2J",
    "\u{202e}",
    "\u{feff}",
    "é",
    "😀",
    ",",
    ";",
    "=",
    "#",
    "%",
    "@",
    "/",
    "..",
    "--",
    "[",
    "]",
    "{",
    "}",
    "null",
    "[]",
    "{}",
    "-1",
    "99999999999999999999",
    "\\u0000",
];

macro_rules! targets {
    ($($target:ident: $runs:literal),* $(,)?) => {$(
        #[test]
        fn $target() {
            run(stringify!($target), hostward_properties::$target, $runs);
        }
    )*};
}

// Each takes well under a second.
targets! {
    abridged: 200, challenge: 500, complaint: 200, config: 50, cookies: 500, dns: 2000, dotenv: 1000, envelope: 500,
    gitconfig: 500, header: 500, hook: 200, import: 20, launch: 1000, lines: 100, lock: 200, mask: 50, path: 500, pattern: 100,
    profile: 10, projection: 50, proxy: 500, redirect: 500, refusal: 3, schema: 50, settings: 40, sql: 300, sse: 100,
    stream: 300, targets: 100, transcript: 100, tunnel: 500, undo: 300, uri: 20,
}

fn run(name: &str, target: fn(&[u8]) -> bool, runs: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds").join(name);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let seeds: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    for (seed, path) in seeds.iter().zip(&paths) {
        assert!(target(seed), "{}", path.display());
    }
    let factor = env::var("HOSTWARD_FUZZ_FACTOR").map_or(1, |factor| factor.parse().unwrap());
    let mut random = Rng::with_seed(1);
    for _ in 0..runs * factor {
        let mut input = random.choice(&seeds).unwrap().clone();
        (0..random.usize(1..4)).for_each(|_| mutate(&mut input, &seeds, &mut random));
        assert!(panic::catch_unwind(|| target(&input)).is_ok(), "on b\"{}\"", input.escape_ascii());
    }
}

/// Replaces a short stretch with nothing, one byte, one of [`PIECES`] or a part of a seed.
fn mutate(input: &mut Vec<u8>, seeds: &[Vec<u8>], random: &mut Rng) {
    let stretch = |random: &mut Rng, of: &[u8], most: usize| {
        let start = random.usize(..=of.len());
        start..of.len().min(start + random.usize(..=most))
    };
    let new = match random.u8(..6) {
        0 => Vec::new(),
        1 => vec![random.u8(..)],
        2 | 3 => random.choice(PIECES).unwrap().into(),
        _ => random.choice(seeds).map(|seed| seed[stretch(random, seed, 40)].to_vec()).unwrap(),
    };
    let most = if random.bool() { 0 } else { 6 };
    input.splice(stretch(random, input, most), new);
}
