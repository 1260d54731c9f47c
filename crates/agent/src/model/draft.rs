//! A reply while it arrives.

use serde_json::Value;

use super::{Finish, ModelError, Reply, Said, ToolCall, Usage};

/// Calls, and thinking blocks, in one reply.
pub(super) const MAX_PARTS: usize = 128;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) said: Said,
    /// The stream's number for each of the calls.
    indexes: Vec<Option<u64>>,
    pub(super) finish: Option<Finish>,
    pub(super) usage: Option<Usage>,
    /// The stream has said that nothing follows.
    pub(super) ended: bool,
}

impl Draft {
    pub(super) fn begin_call(&mut self, index: Option<u64>, id: &str) -> Result<(), ModelError> {
        self.make_room()?;
        self.indexes.push(index);
        self.said.calls.push(ToolCall { id: id.to_owned(), ..ToolCall::default() });
        Ok(())
    }

    pub(super) fn begin_thinking(&mut self, block: Value) -> Result<(), ModelError> {
        self.make_room()?;
        self.said.thinking.push(block);
        Ok(())
    }

    /// The latest call that began under `index`.
    pub(super) fn call(&mut self, index: Option<u64>) -> Option<&mut ToolCall> {
        self.said.calls.get_mut(self.indexes.iter().rposition(|known| *known == index)?)
    }

    /// Nothing in a reply is used unless the server said why the reply ended.
    pub(super) fn into_reply(mut self) -> Result<Reply, ModelError> {
        let finish = self.finish.ok_or_else(|| ModelError::Broken("the stream ended early".into()))?;
        match (finish, self.said.calls.last_mut()) {
            (Finish::Cut, Some(last)) => last.cut = true,
            (Finish::Declined, _) => self.said.calls.clear(),
            _ => {}
        }
        Ok(Reply { said: self.said, finish, usage: self.usage })
    }

    fn make_room(&self) -> Result<(), ModelError> {
        if self.said.calls.len() + self.said.thinking.len() < MAX_PARTS {
            return Ok(());
        }
        Err(ModelError::Limit(format!("of {MAX_PARTS} calls")))
    }
}
