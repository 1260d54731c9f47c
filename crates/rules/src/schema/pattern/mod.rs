//! A schema's regular expressions, as small programs whose every step is counted.
//!
//! The `regex` engines cannot be stopped partway, and they copy a class such as `\p{L}` for each repetition, so
//! that `\p{L}{1,60}` takes megabytes. Their parsers are used here, and a class is kept once.

mod search;

use std::collections::HashMap;
use std::ptr;

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{self, HirKind};

pub(super) use self::search::Visits;
use super::budget::Budget;

/// Steps for compiling one pattern, and all of a schema's. Each leaves at most one instruction or range.
const MAX_FOR_ONE: usize = 100_000;
pub(super) const MAX_FOR_ALL: usize = 400_000;

pub(super) struct Pattern {
    program: Vec<Instruction>,
    classes: Vec<Class>,
    /// How many groups there are, if there is a backreference, and else none.
    groups: usize,
    /// The offsets that a path then notes: the two ends of each group, and the start of each loop's latest turn.
    slots: usize,
    /// The same pattern with `\w` for the letters of every script, as servers in Python and Rust read it.
    in_any_script: Option<Box<Pattern>>,
}

/// Each goes on to the next unless it names another.
#[derive(Clone, Copy)]
enum Instruction {
    Char(char),
    Class(u32),
    Assert(Assertion),
    /// To both, preferring the first.
    Fork(u32, u32),
    Jump(u32),
    /// Lookaround. Its own program follows, and ends before `after`. That of a lookbehind reads backwards.
    Look {
        backwards: bool,
        negated: bool,
        after: u32,
    },
    /// Notes the offset in a slot.
    Save(u32),
    /// Ends a path that is still at the offset in a slot.
    Moved(u32),
    Backreference(u32),
    UnlessCaptured {
        group: u32,
        to: u32,
    },
    Match,
}

/// Ordered ranges, with a bit for each ASCII character.
struct Class {
    ascii: u128,
    ranges: Vec<(char, char)>,
}

impl Pattern {
    /// `None` if it is not a regular expression, or is too large.
    pub(super) fn new(source: &str, budget: &mut Budget) -> Option<Self> {
        let pattern = Self::compiled(budget, |compiler| compiler.compile_ecmascript(source))?;
        let other =
            source.contains(r"\w").then(|| Self::compiled(budget, |compiler| compiler.compile(source)));
        Some(Self { in_any_script: other.flatten().map(Box::new), ..pattern })
    }

    fn compiled(budget: &mut Budget, compile: impl FnOnce(&mut Compiler) -> Option<()>) -> Option<Self> {
        let allowed = budget.left().min(MAX_FOR_ONE);
        let mut compiler = Compiler {
            pattern: Self {
                program: Vec::new(),
                classes: Vec::new(),
                groups: 0,
                slots: 0,
                in_any_script: None,
            },
            budget: Budget::new(allowed),
            classes: HashMap::new(),
            groups: HashMap::new(),
        };
        let compiled = compile(&mut compiler);
        budget.spend(allowed - compiler.budget.left()).ok()?;
        compiled.map(|()| compiler.pattern)
    }

    /// The most steps that a search takes for one byte, if there is such a number.
    pub(super) fn steps_per_byte(&self) -> Option<usize> {
        let looks = self.program.iter().any(|instruction| matches!(instruction, Instruction::Look { .. }));
        let other = self.in_any_script.as_deref().map_or(Some(0), Self::steps_per_byte)?;
        (!looks && self.groups == 0).then_some(self.program.len() + other)
    }
}

struct Compiler {
    pattern: Pattern,
    budget: Budget,
    /// The classes that have been read, by where their source lies.
    classes: HashMap<*const u8, u32>,
    groups: HashMap<*const Expr, u32>,
}

impl Compiler {
    fn compile_ecmascript(&mut self, source: &str) -> Option<()> {
        // The translation from ECMAScript starts again after each of these.
        let restarts: usize = [r"\c", r"\0", r"\b"].iter().map(|escape| source.matches(escape).count()).sum();
        self.budget.spend(source.len().saturating_mul(1 + restarts)).ok()?;
        // It also spells out each reference by name once for every group of that name.
        self.budget
            .spend(source.matches(r"\k").count().saturating_mul(16 * source.matches("(?<").count()))
            .ok()?;
        self.compile(&jsonschema_regex::to_rust_regex(source).ok()?)
    }

    fn compile(&mut self, source: &str) -> Option<()> {
        let tree = Expr::parse_tree(source).ok()?;
        if !tree.backrefs.is_empty() {
            self.number_groups(&tree.expr);
            self.pattern.groups = self.groups.len();
            self.pattern.slots = 2 * self.groups.len();
        }
        self.emit(&tree.expr, false)?;
        self.push(Instruction::Match).map(drop)
    }

    fn number_groups(&mut self, expr: &Expr) {
        if let Expr::Group(_) = expr {
            self.groups.insert(expr, self.groups.len() as u32);
        }
        expr.children_iter().for_each(|child| self.number_groups(child));
    }

    fn emit(&mut self, expr: &Expr, backwards: bool) -> Option<()> {
        match expr {
            Expr::Empty => self.budget.spend(1).ok()?,
            Expr::Assertion(assertion) => _ = self.push(Instruction::Assert(*assertion))?,
            Expr::Any { newline, .. } => self.class(if *newline { "(?s:.)" } else { "." }, false, false)?,
            Expr::Delegate { inner, casei } => self.class(inner, false, *casei)?,
            Expr::Literal { val, casei: true } => self.class(val, true, true)?,
            Expr::Literal { val, .. } => _ = self.push(Instruction::Char(val.parse().ok()?))?,
            Expr::Concat(parts) if backwards => {
                parts.iter().rev().try_for_each(|part| self.emit(part, true))?
            }
            Expr::Concat(parts) => parts.iter().try_for_each(|part| self.emit(part, false))?,
            Expr::Alt(branches) => self.alternatives(branches, backwards)?,
            Expr::Repeat { child, lo, hi, greedy } => self.repeat(child, *lo, *hi, *greedy, backwards)?,
            Expr::LookAround(inner, kind) => self.look(inner, *kind)?,
            // Java and PHP write these to be quick, which a search here is anyway.
            Expr::AtomicGroup(inner) => self.emit(inner, backwards)?,
            Expr::Group(inner) => match self.groups.get(&ptr::from_ref(expr)).copied() {
                Some(group) => {
                    self.push(Instruction::Save(2 * group))?;
                    self.emit(inner, backwards)?;
                    self.push(Instruction::Save(2 * group + 1))?;
                }
                None => self.emit(inner, backwards)?,
            },
            Expr::Backref { group, casei: false } => {
                _ = self.push(Instruction::Backreference(self.group(*group)?))?
            }
            // How the translation says that a reference to a group that took no part matches nothing.
            Expr::Conditional { condition, true_branch, false_branch } => {
                let Expr::BackrefExistsCondition { group, .. } = **condition else { return None };
                let (group, test) = (self.group(group)?, self.reserve()?);
                self.emit(true_branch, backwards)?;
                let exit = self.reserve()?;
                self.fill(test, Instruction::UnlessCaptured { group, to: self.next() });
                self.emit(false_branch, backwards)?;
                self.fill(exit, Instruction::Jump(self.next()));
            }
            _ => return None,
        }
        Some(())
    }

    fn alternatives(&mut self, branches: &[Expr], backwards: bool) -> Option<()> {
        let (last, others) = branches.split_last()?;
        let mut exits = Vec::new();
        for branch in others {
            let fork = self.reserve()?;
            self.emit(branch, backwards)?;
            exits.push(self.reserve()?);
            self.fill(fork, Instruction::Fork(fork + 1, self.next()));
        }
        self.emit(last, backwards)?;
        exits.into_iter().for_each(|exit| self.fill(exit, Instruction::Jump(self.next())));
        Some(())
    }

    fn repeat(
        &mut self,
        child: &Expr,
        least: usize,
        most: usize,
        greedy: bool,
        backwards: bool,
    ) -> Option<()> {
        // One that cannot fit fails at once, and leaves the budget to other patterns.
        let optional = if most == usize::MAX { 1 } else { most.checked_sub(least)? };
        (optional.saturating_mul(2).saturating_add(least) < self.budget.left()).then_some(())?;
        self.budget.spend(1).ok()?;
        (0..least).try_for_each(|_| self.emit(child, backwards))?;
        let mut forks = Vec::new();
        for _ in 0..optional {
            forks.push(self.reserve()?);
            if most == usize::MAX && self.pattern.groups > 0 {
                // Tried one by one, a turn that matches nothing would repeat for ever.
                let slot = self.pattern.slots as u32;
                self.pattern.slots += 1;
                self.push(Instruction::Save(slot))?;
                self.emit(child, backwards)?;
                self.push(Instruction::Moved(slot))?;
            } else {
                self.emit(child, backwards)?;
            }
        }
        if most == usize::MAX {
            self.push(Instruction::Jump(*forks.first()?))?;
        }
        let end = self.next();
        for fork in forks {
            self.fill(
                fork,
                if greedy { Instruction::Fork(fork + 1, end) } else { Instruction::Fork(end, fork + 1) },
            );
        }
        Some(())
    }

    fn look(&mut self, inner: &Expr, kind: LookAround) -> Option<()> {
        let backwards = matches!(kind, LookAround::LookBehind | LookAround::LookBehindNeg);
        let negated = matches!(kind, LookAround::LookAheadNeg | LookAround::LookBehindNeg);
        let look = self.reserve()?;
        self.emit(inner, backwards)?;
        self.push(Instruction::Match)?;
        self.fill(look, Instruction::Look { backwards, negated, after: self.next() });
        Some(())
    }

    fn class(&mut self, source: &str, is_literal: bool, ignores_case: bool) -> Option<()> {
        let number = self.pattern.classes.len() as u32;
        let known = *self.classes.entry(source.as_ptr()).or_insert(number);
        if known == number {
            // Folding the case of a wide range visits each of its characters.
            let may_be_wide = ignores_case && !is_literal && (source.contains('\\') || !source.is_ascii());
            self.budget.spend(source.len() * if may_be_wide { 200 } else { 1 }).ok()?;
            let source = if is_literal { &regex_syntax::escape(source) } else { source };
            let class = Class::parse(source, ignores_case)?;
            self.budget.spend(class.ranges.len()).ok()?;
            self.pattern.classes.push(class);
        }
        self.push(Instruction::Class(known)).map(drop)
    }

    /// The index of the group that a pattern calls `number`.
    fn group(&self, number: usize) -> Option<u32> {
        (1..=self.pattern.groups).contains(&number).then(|| number as u32 - 1)
    }

    fn next(&self) -> u32 {
        self.pattern.program.len() as u32
    }

    fn push(&mut self, instruction: Instruction) -> Option<u32> {
        self.budget.spend(1).ok()?;
        self.pattern.program.push(instruction);
        Some(self.next() - 1)
    }

    /// Makes room for an instruction whose destination is not known yet.
    fn reserve(&mut self) -> Option<u32> {
        self.push(Instruction::Match)
    }

    fn fill(&mut self, at: u32, instruction: Instruction) {
        self.pattern.program[at as usize] = instruction;
    }
}

impl Class {
    fn parse(source: &str, ignores_case: bool) -> Option<Self> {
        let tree = ParserBuilder::new().case_insensitive(ignores_case).build().parse(source).ok()?;
        let class = match tree.into_kind() {
            HirKind::Class(hir::Class::Unicode(class)) => class,
            HirKind::Class(hir::Class::Bytes(class)) => class.to_unicode_class()?,
            HirKind::Literal(literal) => {
                let only = str::from_utf8(&literal.0).ok()?.parse().ok()?;
                hir::ClassUnicode::new([hir::ClassUnicodeRange::new(only, only)])
            }
            _ => return None,
        };
        let ranges: Vec<_> = class.iter().map(|range| (range.start(), range.end())).collect();
        let ascii = ranges.iter().flat_map(|(first, last)| u32::from(*first)..=u32::from(*last).min(127));
        Some(Self { ascii: ascii.fold(0, |bits, code| bits | 1 << code), ranges })
    }

    fn contains(&self, character: char) -> bool {
        if character.is_ascii() {
            return self.ascii >> u32::from(character) & 1 == 1;
        }
        let at = self.ranges.partition_point(|(_, last)| *last < character);
        self.ranges.get(at).is_some_and(|(first, _)| *first <= character)
    }
}
