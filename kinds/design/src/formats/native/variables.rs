//! The variables of a native network: those that agents share, and those that one agent's tables name.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use sepset_api::{Node, Refusal, Var, Variable, check_name, folded, quoted, suggest};

use crate::expression::{Number, Value};
use crate::formats::common::{Declared, Quota, Scope, States, extend_scope, parse_range};

/// What a state is to a formula: text, which is also a number if it spells one, or a yes or no.
pub fn interpret(state: &str) -> Value {
    let is_any = |spellings: [&str; 3]| spellings.iter().any(|s| state.eq_ignore_ascii_case(s));
    let number = match Number::parse(state).filter(|number| number.float().is_finite()) {
        Some(number) => number,
        None if is_any(["true", "on", "yes"]) => Number::Integer(1),
        None if is_any(["false", "off", "no"]) => Number::Integer(0),
        None => return Value::Text(state.into()),
    };
    Value::State(Rc::new((state.into(), number)))
}

/// Reads a range, or a list of states and ranges. Beside others, a name in quotes is never a range.
pub fn read_states(list: &Node, quota: &mut Quota) -> Result<Rc<States>, Refusal> {
    let items = list.one_or_more();
    let mut read = || {
        let mut names = Vec::with_capacity(items.len());
        for item in items {
            let may_be_range = items.len() == 1 || item.is_plain();
            let range = if may_be_range { parse_range(item.text()?) } else { Ok(None) };
            match range.map_err(|refusal| item.locate(refusal))? {
                Some(range) if items.len() == 1 => return quota.range(range, interpret),
                Some(range) => names.extend(quota.expand(range)?),
                None if list.is_list() => names.push(item.text()?.to_owned()),
                None => return Err(list.expected("a list of states, or a range such as `1 .. 10`")),
            }
        }
        States::new(names, interpret, &quota.memory).map(Rc::new)
    };
    read().map_err(|refusal| list.locate(refusal))
}

/// Whether a list is these states, in this order.
fn spells(list: &Node, states: &States) -> bool {
    let names = states.names().iter().map(|name| Some(name.as_str()).filter(|n| !n.contains("..")));
    list.items()
        .is_ok_and(|items| items.iter().map(|item| Some(item.text().unwrap_or(""))).eq(names))
}

/// The design variables of a network.
#[derive(Default)]
pub struct Shared {
    ids: HashMap<Arc<str>, Var>,
    /// Each as it was first written, with who wrote it and where.
    declared: Vec<(Declared, Rc<str>, Node)>,
}

/// A variable as one agent sees it.
pub struct Known {
    pub variable: Declared,
    /// Where each state in this agent's list stands in the network's, if the orders differ.
    pub order: Option<Vec<usize>>,
}

impl Shared {
    /// Declares a variable, or checks that `holder` gives it the states that it has already.
    pub fn hold(
        &mut self,
        (key, list): (&Node, &Node),
        holder: &Rc<str>,
        quota: &mut Quota,
    ) -> Result<Known, Refusal> {
        let name = key.text()?;
        let Some(id) = self.ids.get(name) else {
            check_name(name).and_then(|()| quota.claim_variable()).map_err(|r| key.locate(r))?;
            // Variables in a row often have the same states, and can share them.
            let states = match self.declared.last() {
                Some((last, ..)) if spells(list, &last.states) => last.states.clone(),
                _ => read_states(list, quota)?,
            };
            let variable =
                Declared { id: Var(self.declared.len() as u32), name: name.into(), states };
            self.ids.insert(variable.name.clone(), variable.id);
            self.declared.push((variable.clone(), holder.clone(), key.clone()));
            return Ok(Known { variable, order: None });
        };
        let (variable, first, _) = &self.declared[id.0 as usize];
        let states = &variable.states;
        let own = if spells(list, states) { states.clone() } else { read_states(list, quota)? };
        if Rc::ptr_eq(&own, states) {
            return Ok(Known { variable: variable.clone(), order: None });
        }
        let order: Option<Vec<_>> = own.names().iter().map(|own| states.position(own)).collect();
        if order.is_none() || own.len() != states.len() {
            let (here, there) = (quoted(own.names()), quoted(states.names()));
            let cause = format!("`{name}` has the states {here}, but `{first}` gives it {there}");
            return Err(list.refuse(cause).hint("agents must list the same states, in any order"));
        }
        Ok(Known { variable: variable.clone(), order })
    }

    /// The network's variables. Two that look meant to be one are refused.
    ///
    /// `distinct` names those that are not, in a file that can have that key.
    pub fn finish<'a>(
        self,
        holdings: impl Iterator<Item = &'a [Var]>,
        distinct: Option<&[String]>,
    ) -> Result<Vec<Variable>, Refusal> {
        let variables: Vec<_> =
            self.declared.iter().map(|(variable, ..)| variable.variable()).collect();
        let exempt: HashSet<&str> = distinct.into_iter().flatten().map(String::as_str).collect();
        let is_meant = |pair: &[Var; 2]| {
            pair.iter().any(|id| exempt.contains(&*variables[id.0 as usize].name))
        };
        let Some(pair) = lookalikes(&variables, holdings).into_iter().find(|pair| !is_meant(pair))
        else {
            return Ok(variables);
        };
        let [(first, one, _), (second, other, key)] = pair.map(|id| &self.declared[id.0 as usize]);
        let (first, second) = (&first.name, &second.name);
        let cause = format!(
            "`{second}` in `{other}` and `{first}` in `{one}` differ only in case or separators, \
             and so would not be shared"
        );
        let or_list =
            distinct.map(|_| format!(" or add `distinct: [{second}]`")).unwrap_or_default();
        let hint = format!("spell them alike; if they do differ, rename one{or_list}");
        Err(key.refuse(cause).hint(hint))
    }
}

/// Pairs of design variables whose names are nearly the same, and that no agent holds side by side.
pub fn lookalikes<'a>(
    variables: &[Variable],
    holdings: impl Iterator<Item = &'a [Var]>,
) -> Vec<[Var; 2]> {
    let mut firsts = HashMap::default();
    let first: Vec<Var> =
        variables.iter().map(|v| *firsts.entry(folded(&v.name)).or_insert(v.id)).collect();
    if firsts.len() == variables.len() {
        return Vec::new();
    }
    let mut beside_another = HashSet::default();
    for held in holdings {
        let mut seen = HashMap::default();
        for &id in held {
            if let Some(other) = seen.insert(first[id.0 as usize], id) {
                beside_another.extend([id, other]);
            }
        }
    }
    let pairs = variables.iter().zip(first).map(|(variable, first)| [first, variable.id]);
    pairs
        .filter(|[a, b]| a != b && !(beside_another.contains(a) && beside_another.contains(b)))
        .collect()
}

/// The variables that one agent's tables may name.
#[derive(Default)]
pub struct Variables {
    known: Vec<Known>,
    positions: HashMap<Arc<str>, usize>,
}

impl Variables {
    pub fn add(&mut self, known: Known) -> Result<(), Refusal> {
        let name = &known.variable.name;
        if self.positions.contains_key(name) {
            return Err(Refusal::new(format!("`{name}` is both a design and a chance variable")));
        }
        self.positions.insert(name.clone(), self.known.len());
        self.known.push(known);
        Ok(())
    }

    /// Forgets the variable that was added last.
    pub fn remove_last(&mut self) {
        self.known.pop().map(|last| self.positions.remove(&last.variable.name));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Declared> + Clone {
        self.known.iter().map(|known| &known.variable)
    }

    pub fn find(&self, name: &str) -> Result<&Declared, Refusal> {
        self.positions.get(name).map(|&at| &self.known[at].variable).ok_or_else(|| {
            let hint = match self.iter().find(|variable| variable.states.position(name).is_some()) {
                Some(owner) => {
                    format!("it is a state of `{}`, which a formula writes as '{name}'", owner.name)
                }
                None => suggest(name, self.iter().map(|variable| &variable.name)),
            };
            Refusal::new(format!("this agent has no variable `{name:.60}`")).hint(hint)
        })
    }

    /// Where each state of a variable in this agent's list stands in the network's, if they differ.
    pub fn order(&self, variable: &Declared) -> Option<&[usize]> {
        self.known[*self.positions.get(&variable.name)?].order.as_deref()
    }

    /// The variables that a list names.
    pub fn scope(&self, list: &Node) -> Result<Scope, Refusal> {
        let mut scope = Scope::new();
        for item in list.items()? {
            let added =
                self.find(item.text()?).and_then(|variable| extend_scope(&mut scope, variable));
            added.map_err(|refusal| item.locate(refusal))?;
        }
        Ok(scope)
    }
}
