//! Puts a request into the form that every live provider takes. Scripts, sessions and tests never
//! see this form.

use std::collections::{HashMap, HashSet};

use ecko_ai::{Message, Reply, Request, Role};

const LONGEST_NAME: usize = 64;
/// Stands for the prompt of a call that failed, whose tools a session still holds.
const LOST_PROMPT: &str = "(The request that led to these tool calls was not kept.)";

/// For each tool whose name a provider would refuse, the one that it goes by.
#[derive(Default)]
pub(super) struct Names(HashMap<String, String>);

// It reads a thread-local, and its caller may move to another thread.
#[inline(never)]
pub(super) fn prepare(request: &mut Request) -> Names {
    let Request { tools, history, follow_ups, .. } = request;
    let calls = history.iter_mut().chain(&mut *follow_ups).flat_map(|turn| &mut turn.tool_calls);
    let offered = tools.iter_mut().map(|tool| &mut tool.name);
    let names = Names::replace(offered.chain(calls.map(|call| &mut call.name)).collect());
    *history = in_accepted_order(std::mem::take(history), None);
    *follow_ups = in_accepted_order(std::mem::take(follow_ups), Some(Role::User));
    names
}

/// Providers want a round of tools to follow a prompt or other results, and take files only from
/// the user. `before` is the role of the turn in front of `turns`.
fn in_accepted_order(turns: Vec<Message>, mut before: Option<Role>) -> Vec<Message> {
    let (mut ordered, mut files) = (Vec::with_capacity(turns.len()), Vec::new());
    let mut turns = turns.into_iter().peekable();
    while let Some(mut turn) = turns.next() {
        if !turn.tool_calls.is_empty() && !matches!(before, Some(Role::User | Role::Tool)) {
            ordered.push(Message::new(Role::User, LOST_PROMPT));
        }
        if turn.role == Role::Tool {
            files.append(&mut turn.files);
        }
        before = Some(turn.role);
        ordered.push(turn);
        if !files.is_empty() && turns.peek().is_none_or(|next| next.role != Role::Tool) {
            let note = Message::new(Role::User, "These are the images that the tools gave.");
            ordered.push(Message { files: std::mem::take(&mut files), ..note });
        }
    }
    ordered
}

/// The nearest name that fits `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
fn accepted(name: &str) -> String {
    let letter =
        |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
    let starts_badly = name.starts_with(|first: char| first.is_ascii_digit() || first == '-');
    starts_badly
        .then_some('_')
        .into_iter()
        .chain(name.chars().map(letter))
        .take(LONGEST_NAME)
        .collect()
}

impl Names {
    fn replace(names: Vec<&mut String>) -> Names {
        let (good, bad): (Vec<_>, _) = names.into_iter().partition(|name| accepted(name) == **name);
        let mut taken: HashSet<String> = good.into_iter().map(|name| name.clone()).collect();
        let mut aliases = HashMap::<String, String>::new();
        for name in bad {
            let alias = aliases.entry(name.clone()).or_insert_with(|| {
                let nearest = accepted(name);
                let numbered = (2..).map(|number: usize| {
                    let ending = format!("_{number}");
                    format!("{nearest:.*}{ending}", LONGEST_NAME - ending.len())
                });
                let mut candidates = [nearest.clone()].into_iter().chain(numbered);
                candidates.find(|alias| taken.insert(alias.clone())).expect("numbers never end")
            });
            name.clone_from(alias);
        }
        Names(aliases)
    }

    /// `reply` with the script's names for the tools.
    pub fn restore(&self, mut reply: Reply) -> Reply {
        for call in &mut reply.tool_calls {
            if let Some((name, _)) = self.0.iter().find(|(_, alias)| **alias == call.name) {
                call.name.clone_from(name);
            }
        }
        reply
    }
}
