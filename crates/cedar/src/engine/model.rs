//! Hostward's requests in Cedar's terms: the schema, and the entities that fit it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use cedar_policy::{
    AuthorizationError, Authorizer, Context, Decision, Entities, Entity, EntityId, EntityTypeName, EntityUid,
    PolicyId, PolicySet, Request, Response, RestrictedExpression,
};
use hostward_rules::config::Effect;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::{Principal, Subject};

/// The effect of a tool for which the config declares none.
const UNDECLARED: &str = "undeclared";

/// The entity types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Principal,
    Group,
    Action,
    Effect,
    Server,
    Tool,
    Resource,
    Prompt,
}

impl Type {
    const NAMES: [&str; 8] =
        ["Principal", "Group", "Action", "Effect", "Server", "Tool", "Resource", "Prompt"];

    pub(crate) fn name(self) -> &'static EntityTypeName {
        #[expect(clippy::expect_used, reason = "the names are constants, and the tests parse them")]
        static PARSED: LazyLock<[EntityTypeName; 8]> =
            LazyLock::new(|| Type::NAMES.map(|name| name.parse().expect("an identifier")));
        &PARSED[self as usize]
    }

    pub(crate) fn uid(self, id: &str) -> EntityUid {
        EntityUid::from_type_name_and_id(self.name().clone(), EntityId::new(id))
    }

    /// A tool, resource or prompt. A server's name has no `/`, so the id has one reading.
    pub(crate) fn on(self, server: &str, name: &str) -> EntityUid {
        self.uid(&format!("{server}/{name}"))
    }

    /// The action that applies to a tool, resource or prompt.
    pub(crate) fn action(self) -> EntityUid {
        Self::Action.uid(match self {
            Self::Tool => "call",
            Self::Prompt => "get",
            _ => "read",
        })
    }
}

/// The schema in Cedar's JSON form, given the type of `context.arguments`.
pub(crate) fn schema(arguments: &Value) -> Value {
    let record = |attributes: Value| json!({ "type": "Record", "attributes": attributes });
    let string = json!({ "type": "String" });
    let offered = |key: &str| json!({ "memberOfTypes": ["Server"], "shape": record(json!({ key: string })) });
    let context = record(json!({
        "arguments": arguments,
        "effect": { "type": "Entity", "name": "Effect" },
        "local": { "type": "Boolean" },
        "tainted": { "type": "Boolean" },
    }));
    let action = |resource: &str| json!({ "appliesTo": { "principalTypes": ["Principal"], "resourceTypes": [resource], "context": context } });
    let seen = Effect::ALL.iter().filter(|(_, effect)| *effect != Effect::Local);
    let effects: Vec<_> = seen.map(|(name, _)| *name).chain([UNDECLARED]).collect();
    json!({ "": {
        "entityTypes": {
            "Principal": {
                "memberOfTypes": ["Group"],
                "shape": record(json!({ "name": string, "scopes": { "type": "Set", "element": string } })),
            },
            "Group": {},
            "Effect": { "enum": effects },
            "Server": {},
            "Tool": offered("name"),
            "Resource": offered("uri"),
            "Prompt": offered("name"),
        },
        "actions": { "call": action("Tool"), "read": action("Resource"), "get": action("Prompt") },
    }})
}

/// A principal and a subject, ready to be put to policies.
///
/// Values are built with constructors and never from JSON, in which Cedar reads `__entity` and `__extn`
/// as escapes.
pub(crate) struct Question {
    principal: EntityUid,
    action: EntityUid,
    resource: EntityUid,
    effect: EntityUid,
    is_local: bool,
    entities: Entities,
}

impl Question {
    pub(crate) fn new(principal: &Principal<'_>, subject: Subject<'_>) -> Option<Self> {
        let read = Some(Effect::Read);
        let (kind, server, key, name, effect) = match subject {
            Subject::Tool(rule) => {
                (Type::Tool, rule.server.as_str(), "name", rule.name.as_str().into(), rule.contract.effect)
            }
            // As for the config's patterns, `%73ecret` is `secret`.
            Subject::Resource { server, uri } => {
                (Type::Resource, server, "uri", percent_decode_str(uri).decode_utf8().ok()?, read)
            }
            Subject::Prompt { server, name } => (Type::Prompt, server, "name", name.into(), read),
        };
        let string = |text: &str| RestrictedExpression::new_string(text.to_owned());
        let scopes = RestrictedExpression::new_set(principal.scopes.iter().map(|scope| string(scope)));
        let caller = Entity::new(
            Type::Principal.uid(principal.name),
            HashMap::from([("name".to_owned(), string(principal.name)), ("scopes".to_owned(), scopes)]),
            principal.groups.iter().map(|group| Type::Group.uid(group)).collect(),
        );
        let offered = Entity::new(
            kind.on(server, &name),
            HashMap::from([(key.to_owned(), string(&name))]),
            HashSet::from([Type::Server.uid(server)]),
        );
        let (caller, offered) = (caller.ok()?, offered.ok()?);
        // As a commit, so that a policy which was written for those holds for it too.
        let is_local = effect == Some(Effect::Local);
        let effect = if is_local { Some(Effect::Commit) } else { effect };
        Some(Self {
            is_local,
            principal: caller.uid(),
            action: kind.action(),
            resource: offered.uid(),
            effect: Type::Effect.uid(effect.map_or(UNDECLARED, Effect::as_str)),
            entities: Entities::from_entities([caller, offered], None).ok()?,
        })
    }

    /// `None` when a value is outside Cedar's range.
    pub(crate) fn ask(
        &self,
        policies: &PolicySet,
        arguments: Option<RestrictedExpression>,
        tainted: bool,
    ) -> Option<Answer> {
        let context = [
            ("arguments", arguments.or_else(|| RestrictedExpression::new_record([]).ok())?),
            ("effect", RestrictedExpression::new_entity_uid(self.effect.clone())),
            ("local", RestrictedExpression::new_bool(self.is_local)),
            ("tainted", RestrictedExpression::new_bool(tainted)),
        ];
        let context = Context::from_pairs(context.map(|(key, value)| (key.to_owned(), value))).ok()?;
        let request =
            Request::new(self.principal.clone(), self.action.clone(), self.resource.clone(), context, None);
        Some(Answer(Authorizer::new().is_authorized(&request.ok()?, policies, &self.entities)))
    }
}

pub(crate) struct Answer(Response);

impl Answer {
    /// The satisfied forbids or, if there are none, the satisfied permits.
    pub(crate) fn matched(&self) -> impl Iterator<Item = &PolicyId> {
        self.0.diagnostics().reason()
    }

    pub(crate) fn failed(&self) -> impl Iterator<Item = &PolicyId> {
        self.0
            .diagnostics()
            .errors()
            .map(|AuthorizationError::PolicyEvaluationError(error)| error.policy_id())
    }

    pub(crate) fn permits(&self) -> bool {
        self.0.decision() == Decision::Allow && self.failed().next().is_none()
    }
}
