//! Running a pattern. All of its paths advance together, so the time is linear in the text. Only a backreference
//! needs them to be tried one by one.

use fancy_regex::Assertion;

use super::{Instruction, Pattern};
use crate::schema::budget::{Budget, Exhausted, Metered};

/// Bounds the memory of a search with backreferences, in paths that wait and the captures that they hold.
const MAX_POSTPONED: usize = 200_000;

/// The round in which each instruction was last run. Searches share it, so that none has to clear it.
#[derive(Default)]
pub(in crate::schema) struct Visits {
    rounds: Vec<u32>,
    latest: u32,
}

/// The offset in each slot.
type Captures = Vec<Option<usize>>;

struct Search<'a> {
    pattern: &'a Pattern,
    text: &'a str,
    visits: &'a mut Visits,
    budget: &'a mut Budget,
}

impl Pattern {
    /// Whether it matches anywhere in `text`.
    pub(in crate::schema) fn is_found(
        &self,
        text: &str,
        visits: &mut Visits,
        budget: &mut Budget,
    ) -> Metered<bool> {
        match &self.in_any_script {
            _ if self.search(text, visits, budget)? => Ok(true),
            Some(other) => {
                budget.read(text)?;
                Ok(!text.is_ascii() && other.search(text, visits, budget)?)
            }
            None => Ok(false),
        }
    }

    fn search(&self, text: &str, visits: &mut Visits, budget: &mut Budget) -> Metered<bool> {
        if visits.rounds.len() < self.program.len() {
            visits.rounds.resize(self.program.len(), 0);
        }
        let is_anchored = matches!(self.program.first(), Some(Instruction::Assert(Assertion::StartText)));
        let mut search = Search { pattern: self, text, visits, budget };
        if self.groups == 0 {
            return search.together(0, 0, false, !is_anchored);
        }
        let starts = (0..=if is_anchored { 0 } else { text.len() }).filter(|at| text.is_char_boundary(*at));
        for at in starts {
            if search.one_by_one(0, at, false, &vec![None; self.slots])?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Search<'_> {
    /// Runs the program from `start` at the offset `at`, and with `slides` at every later offset too.
    fn together(&mut self, start: u32, mut at: usize, backwards: bool, slides: bool) -> Metered<bool> {
        self.budget.spend(4)?;
        let (mut paths, mut advanced) = (vec![start], Vec::new());
        loop {
            self.visits.latest += 1;
            let (round, next) = (self.visits.latest, self.next(at, backwards));
            while let Some(path) = paths.pop() {
                if std::mem::replace(&mut self.visits.rounds[path as usize], round) == round {
                    continue;
                }
                self.budget.spend(1)?;
                match self.pattern.program[path as usize] {
                    Instruction::Match => return Ok(true),
                    Instruction::Fork(one, other) => paths.extend([one, other]),
                    Instruction::Jump(to) => paths.push(to),
                    Instruction::Assert(assertion) => {
                        paths.extend(self.holds(assertion, at).then_some(path + 1))
                    }
                    Instruction::Look { backwards, negated, after } => {
                        paths.extend(
                            (self.together(path + 1, at, backwards, false)? != negated).then_some(after),
                        );
                    }
                    reads if next.is_some_and(|(character, _)| self.takes(reads, character)) => {
                        advanced.push(path + 1)
                    }
                    _ => {}
                }
            }
            advanced.extend(slides.then_some(start));
            let Some((_, after)) = next.filter(|_| !advanced.is_empty()) else { return Ok(false) };
            (paths, advanced, at) = (advanced, paths, after);
        }
    }

    /// Gives the captures of the first path that matches.
    fn one_by_one(
        &mut self,
        start: u32,
        at: usize,
        backwards: bool,
        captures: &Captures,
    ) -> Metered<Option<Captures>> {
        let mut paths = vec![(start, at, captures.clone())];
        while let Some((path, at, mut captures)) = paths.pop() {
            self.budget.spend(1 + captures.len() / 2)?;
            let onward = match self.pattern.program[path as usize] {
                Instruction::Match => return Ok(Some(captures)),
                Instruction::Fork(..) if paths.len() * captures.len() > MAX_POSTPONED => {
                    return Err(Exhausted);
                }
                Instruction::Fork(first, second) => {
                    paths.push((second, at, captures.clone()));
                    Some((first, at))
                }
                Instruction::Jump(to) => Some((to, at)),
                Instruction::Assert(assertion) => self.holds(assertion, at).then_some((path + 1, at)),
                Instruction::Look { backwards, negated, after } => {
                    let found = self.one_by_one(path + 1, at, backwards, &captures)?;
                    (found.map(|found| captures = found).is_some() != negated).then_some((after, at))
                }
                Instruction::Save(end) => {
                    captures[end as usize] = Some(at);
                    Some((path + 1, at))
                }
                Instruction::Moved(slot) => (captures[slot as usize] != Some(at)).then_some((path + 1, at)),
                Instruction::UnlessCaptured { group, to } => {
                    Some((if self.captured(&captures, group).is_some() { path + 1 } else { to }, at))
                }
                Instruction::Backreference(group) => {
                    self.again(&captures, group, at, backwards)?.map(|at| (path + 1, at))
                }
                reads => {
                    let next =
                        self.next(at, backwards).filter(|(character, _)| self.takes(reads, *character));
                    next.map(|(_, after)| (path + 1, after))
                }
            };
            paths.extend(onward.map(|(path, at)| (path, at, captures)));
        }
        Ok(None)
    }

    /// The offset after a repeat of what `group` captured.
    fn again(
        &mut self,
        captures: &Captures,
        group: u32,
        at: usize,
        backwards: bool,
    ) -> Metered<Option<usize>> {
        let Some(captured) = self.captured(captures, group).map(|span| &self.text[span]) else {
            return Ok(None);
        };
        self.budget.read(captured)?;
        Ok(match backwards {
            true => self.text[..at].strip_suffix(captured).map(str::len),
            false => self.text[at..].starts_with(captured).then_some(at + captured.len()),
        })
    }

    fn captured(&self, captures: &Captures, group: u32) -> Option<std::ops::Range<usize>> {
        let (one, other) = captures[2 * group as usize].zip(captures[2 * group as usize + 1])?;
        Some(one.min(other)..one.max(other))
    }

    /// The character beside `at`, and the offset beyond it.
    fn next(&self, at: usize, backwards: bool) -> Option<(char, usize)> {
        match backwards {
            true => {
                self.text[..at].chars().next_back().map(|character| (character, at - character.len_utf8()))
            }
            false => self.text[at..].chars().next().map(|character| (character, at + character.len_utf8())),
        }
    }

    fn takes(&self, instruction: Instruction, character: char) -> bool {
        match instruction {
            Instruction::Char(expected) => character == expected,
            Instruction::Class(class) => self.pattern.classes[class as usize].contains(character),
            _ => false,
        }
    }

    fn holds(&self, assertion: Assertion, at: usize) -> bool {
        let beside = |backwards| self.next(at, backwards).map(|(character, _)| character);
        let in_word = |backwards| beside(backwards).is_some_and(regex_syntax::is_word_character);
        match assertion {
            Assertion::StartText => at == 0,
            Assertion::EndText => at == self.text.len(),
            Assertion::EndTextIgnoreTrailingNewlines { .. } => matches!(&self.text[at..], "" | "\n"),
            Assertion::StartLine { .. } | Assertion::StartLineOniguruma { .. } => {
                matches!(beside(true), None | Some('\n'))
            }
            Assertion::EndLine { .. } => matches!(beside(false), None | Some('\n')),
            Assertion::WordBoundary => in_word(true) != in_word(false),
            Assertion::NotWordBoundary => in_word(true) == in_word(false),
            Assertion::LeftWordBoundary => !in_word(true) && in_word(false),
            Assertion::RightWordBoundary => in_word(true) && !in_word(false),
            Assertion::LeftWordHalfBoundary => !in_word(true),
            Assertion::RightWordHalfBoundary => !in_word(false),
        }
    }
}
