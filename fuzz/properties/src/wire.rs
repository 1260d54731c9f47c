use hostward_wire::{Frame, Message, header, json, lines, sse};
use serde_json::Value;

const MAX_DEPTH: usize = 8;

/// A message means what a general JSON parser reads in it, obeys the depth limit, and survives being sent on.
pub fn envelope(input: &[u8]) -> bool {
    let tree = str::from_utf8(input).ok().and_then(|text| json::parse(text).ok());
    if let Ok(text) = str::from_utf8(input) {
        let theirs = serde_json::from_str::<&serde_json::value::RawValue>(text).ok();
        assert_eq!(json::checked(text), theirs.map(|raw| raw.get()));
        if let Some(tree) = &tree {
            let index = json::Index::new(text).unwrap();
            assert_eq!((&value_of(index.root()), index.has_duplicate_key()), (tree, false));
        }
    }
    if let Some(tree) = &tree {
        assert_eq!(json::depth_within(input, MAX_DEPTH), depth(tree) <= MAX_DEPTH);
    }
    let Ok(frame) = Frame::parse(input, MAX_DEPTH) else { return false };
    for (index, message) in frame.into_messages().enumerate() {
        let Ok(message) = message else { continue };
        let sent = message.to_vec();
        assert!(!sent.contains(&b'\n') && !sent.contains(&b'\r'));
        let Ok(Frame::One(again)) = Frame::parse(&sent, MAX_DEPTH) else { panic!("{message:?}") };
        assert_eq!(again.to_vec(), sent);
        if let Some(tree) = &tree {
            assert!(depth(tree) <= MAX_DEPTH || tree.is_array());
            assert_same(&message, tree.get(index).unwrap_or(tree));
        }
    }
    true
}

fn assert_same(message: &Message, received: &Value) {
    let sent = json::parse(str::from_utf8(&message.to_vec()).unwrap()).unwrap();
    let members: &[&str] = match message {
        Message::Request(_) | Message::Notification(_) => &["id", "method", "params"],
        Message::Response(response) if response.outcome.is_ok() => &["method", "result", "error"],
        Message::Response(_) => &["method"],
    };
    members.iter().for_each(|member| assert_eq!(sent[member], received[member], "{member}"));
}

fn value_of(node: json::Node<'_>) -> Value {
    match node.kind() {
        json::Kind::String => node.string().into(),
        json::Kind::Array => node.items().map(value_of).collect(),
        json::Kind::Object => node.members().map(|(key, value)| (key.string(), value_of(value))).collect(),
        _ => json::parse(node.text()).unwrap(),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The same events come out wherever the stream is cut, and none is over the limit, which the first byte gives.
pub fn sse(input: &[u8]) -> bool {
    let Some((&limit, stream)) = input.split_first() else { return false };
    let events = however_cut(stream, || {
        let mut decoder = sse::Decoder::new(limit.into());
        move |chunk: &mut &[u8]| decoder.next(chunk)
    });
    for event in &events {
        assert!(event.data.iter().all(|data| data.len() <= limit.into() && !data.contains(&b'\r')));
        assert!(event.id.iter().all(|id| !id.contains(['\0', '\r', '\n'])));
    }
    !events.is_empty()
}

/// The same for lines. Of a message over the limit, the id is the one that a whole parse would find.
pub fn lines(input: &[u8]) -> bool {
    let Some((&limit, stream)) = input.split_first() else { return false };
    let lines = however_cut(stream, || {
        let mut decoder = lines::Decoder::new(limit.into());
        move |chunk: &mut &[u8]| decoder.next(chunk)
    });
    let ended = stream.split_inclusive(|byte| *byte == b'\n').filter_map(|line| line.strip_suffix(b"\n"));
    let whole: Vec<_> =
        ended.filter(|line| line.len() > limit.into() || !line.trim_ascii().is_empty()).collect();
    assert_eq!(lines.len(), whole.len());
    for (line, whole) in lines.iter().zip(whole) {
        assert_eq!(line.is_ok(), whole.len() <= limit.into());
        match (line, Frame::parse(whole, MAX_DEPTH)) {
            (Ok(line), _) => assert_eq!(line, whole.trim_ascii_end()),
            // With more than 4 KiB at its top level, or a prefix that is not JSON, a message tells nothing.
            (Err(_), _) if whole.len() >= 4096 || !whole.starts_with(b"{") => {}
            (Err(known), Ok(Frame::One(Message::Request(request)))) => {
                assert_eq!((&known.id, known.has_method), (&Some(request.id), true));
            }
            (Err(known), Ok(Frame::One(Message::Response(response)))) => {
                assert_eq!((&known.id, known.has_method), (&response.id, false));
            }
            (Err(_), _) => {}
        }
    }
    !lines.is_empty()
}

/// What a new decoder makes of `stream`, which must be the same for each size of chunk.
fn however_cut<T, D>(stream: &[u8], decoder: impl Fn() -> D) -> Vec<T>
where
    T: PartialEq + std::fmt::Debug,
    D: FnMut(&mut &[u8]) -> Option<T>,
{
    let decode = |size: usize| {
        let (mut next, mut items) = (decoder(), Vec::new());
        for mut chunk in stream.chunks(size) {
            items.extend(std::iter::from_fn(|| next(&mut chunk)));
            assert!(chunk.is_empty());
        }
        items
    };
    let whole = decode(usize::MAX);
    [1, 2, 7].into_iter().for_each(|size| assert_eq!(decode(size), whole, "chunks of {size}"));
    whole
}

/// Any text survives a mirrored header, as printable ASCII.
pub fn header(input: &[u8]) -> bool {
    let is_header = header::decode(input).is_some();
    let Ok(text) = str::from_utf8(input) else { return false };
    let encoded = header::encode(text);
    assert!(
        encoded.bytes().all(|byte| byte == b'\t' || (b' '..=b'~').contains(&byte))
            && encoded.trim() == encoded
    );
    assert_eq!(header::decode(encoded.as_bytes()).as_deref(), Some(text));
    is_header
}
