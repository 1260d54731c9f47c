use std::time::Duration;

use hostward_wire::{Frame, Id, Oversized, lines, sse};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn drain<T>(stream: &[u8], cuts: &[usize], mut next: impl FnMut(&mut &[u8]) -> Option<T>) -> Vec<T> {
    let (mut items, mut rest) = (Vec::new(), stream);
    for size in cuts.iter().copied().chain([usize::MAX]) {
        let mut chunk;
        (chunk, rest) = rest.split_at(size.min(rest.len()));
        items.extend(std::iter::from_fn(|| next(&mut chunk)));
    }
    items
}

fn read_lines(stream: &[u8], cuts: &[usize], max: usize) -> Vec<lines::Line> {
    let mut decoder = lines::Decoder::new(max);
    let mut lines = drain(stream, cuts, |chunk| decoder.next(chunk));
    lines.extend(decoder.finish());
    lines
}

fn read_events(stream: &[u8], cuts: &[usize], max: usize) -> Vec<sse::Event> {
    let mut decoder = sse::Decoder::new(max);
    drain(stream, cuts, |chunk| decoder.next(chunk))
}

#[test]
fn an_oversized_line_gives_its_id_even_from_the_end_and_the_next_line_is_read() {
    let text = r#"\"id\":1}"#.repeat(2000);
    let stream = format!("{{\"result\":{{\"id\":2,\"text\":\"{text}\"}},\"id\":7}}\r\n\r\nnext\r\nlast");
    let oversized = Oversized { id: Some(Id::Small(7)), has_method: false };
    assert_eq!(
        read_lines(stream.as_bytes(), &[], 64),
        [Err(oversized), Ok("next".into()), Ok("last".into())]
    );
}

#[test]
fn events_are_read_with_any_line_ending_and_an_unfinished_one_is_not() {
    let stream = "\u{feff}id: 1\rretry: 500\rdata\r\r: idle\n\nevent: endpoint\r\ndata:a\r\ndata:  b\r\n\r\ndata: cut\n";
    let primed = sse::Event {
        name: None,
        id: Some("1".into()),
        retry: Some(Duration::from_millis(500)),
        data: Ok(vec![]),
    };
    let named = sse::Event { name: Some("endpoint".into()), id: None, retry: None, data: Ok("a\n b".into()) };
    assert_eq!(read_events(stream.as_bytes(), &[], 64), [primed, named]);
}

/// Pieces of both framings and of JSON-RPC, among arbitrary bytes.
fn streams() -> impl Strategy<Value = Vec<u8>> {
    const PIECES: &[&str] = &[
        "\n",
        "\r",
        "\r\n",
        "\n\n",
        "data:",
        "data: ",
        "id: 3",
        "event: x",
        "retry: 9",
        ":",
        " ",
        "\u{feff}",
        "{",
        "}",
        "[",
        "]",
        "\"",
        "\\",
        ",",
        r#""id":1"#,
        r#""jsonrpc":"2.0""#,
        r#""method":"m""#,
        r#"{"jsonrpc":"2.0","id":1,"result":{"text":"é \" }"}}"#,
    ];
    let piece = prop_oneof![
        8 => proptest::sample::select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => proptest::collection::vec(any::<u8>(), 0..4),
    ];
    proptest::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn readers_never_panic_and_agree_wherever_the_chunks_are_cut(
        stream in streams(),
        cuts in proptest::collection::vec(0..9_usize, 0..80),
        max in 0..120_usize,
    ) {
        let lines = read_lines(&stream, &[], max);
        prop_assert_eq!(&lines, &read_lines(&stream, &cuts, max));
        prop_assert_eq!(read_events(&stream, &[], max), read_events(&stream, &cuts, max));
        for line in lines.iter().flatten() {
            prop_assert!(line.len() <= max);
            for message in Frame::parse(line, 8).into_iter().flat_map(Frame::into_messages).flatten() {
                let again = Frame::parse(&message.to_vec(), 8).unwrap().into_messages().next().unwrap().unwrap();
                prop_assert_eq!(again.to_vec(), message.to_vec());
            }
        }
    }
}
