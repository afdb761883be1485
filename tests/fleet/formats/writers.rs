//! Writes a problem as each tool would.

use std::fmt::Display;

use serde_json::{Map, Value, json};

use super::problem::{AGENTS, Constraint, Problem};
use crate::support::Sandbox;

fn join(items: impl IntoIterator<Item = impl Display>, gap: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(gap)
}

fn names(scope: &[usize]) -> Vec<String> {
    scope.iter().map(|variable| format!("x{variable}")).collect()
}

fn objective(problem: &Problem) -> &'static str {
    if problem.maximise { "max" } else { "min" }
}

/// One agent's variables and constraints, for formats in which each constraint has an owner.
fn share(problem: &Problem, agent: usize) -> (Vec<usize>, Vec<&Constraint>) {
    let is_owner = |owner: Option<usize>, number: usize| owner.unwrap_or(number % AGENTS) == agent;
    let own: Vec<_> =
        problem.constraints.iter().filter(|c| is_owner(c.owner, c.scope[0])).collect();
    let holds =
        |&v: &usize| is_owner(problem.owners[v], v) || own.iter().any(|c| c.scope.contains(&v));
    ((0..problem.sizes.len()).filter(holds).collect(), own)
}

fn forbidden(constraints: &[&Constraint]) -> Vec<Value> {
    let one = |constraint: &&Constraint| {
        let illegal = constraint.tuples.iter().filter(|(_, value)| value.is_none());
        json!({"over": names(&constraint.scope), "forbid": Vec::from_iter(illegal.map(|t| &t.0))})
    };
    constraints.iter().map(one).collect()
}

fn scenario(problem: &Problem, sandbox: &Sandbox, subnet: impl Fn(usize) -> Value) -> &'static str {
    let agents: Map<_, _> = (0..AGENTS).map(|agent| (format!("a{agent}"), subnet(agent))).collect();
    let scenario = json!({"kind": "design", "objective": objective(problem), "agents": agents});
    sandbox.write("scenario.json", &scenario.to_string());
    "scenario.json"
}

pub fn native(problem: &Problem, sandbox: &Sandbox) -> &'static str {
    scenario(problem, sandbox, |agent| {
        // Every other agent lists its states backwards, and so its tables too.
        let ordered = |mut list: Vec<i32>| {
            if agent % 2 == 1 {
                list.reverse();
            }
            json!(list)
        };
        let (held, own) = share(problem, agent);
        let states = held.iter().map(|&v| ordered((0..problem.sizes[v] as i32).collect()));
        let utilities = own.iter().enumerate().map(|(n, constraint)| {
            let table =
                ordered(constraint.tuples.iter().map(|(_, value)| value.unwrap_or(0)).collect());
            (format!("u{n}"), json!({"parents": names(&constraint.scope), "table": table}))
        });
        json!({
            "design": Map::from_iter(names(&held).into_iter().zip(states)),
            "utilities": Map::from_iter(utilities),
            "constraints": forbidden(&own),
        })
    })
}

pub fn bifxml(problem: &Problem, sandbox: &Sandbox) -> &'static str {
    scenario(problem, sandbox, |agent| {
        let (held, own) = share(problem, agent);
        if held.is_empty() {
            return json!({});
        }
        let mut text = String::from("<BIF VERSION='0.3'><NETWORK>\n");
        for v in held {
            let states = join((0..problem.sizes[v]).map(|s| format!("<OUTCOME>{s}</OUTCOME>")), "");
            text += &format!("<VARIABLE TYPE='decision'><NAME>x{v}</NAME>{states}</VARIABLE>\n");
        }
        for (n, Constraint { scope, tuples, .. }) in own.iter().enumerate() {
            let given = join(scope.iter().map(|v| format!("<GIVEN>x{v}</GIVEN>")), "");
            let table = join(tuples.iter().map(|(_, value)| value.unwrap_or(0)), " ");
            text += &format!("<VARIABLE TYPE='utility'><NAME>u{n}</NAME></VARIABLE>\n");
            text +=
                &format!("<DEFINITION><FOR>u{n}</FOR>{given}<TABLE>{table}</TABLE></DEFINITION>\n");
        }
        let file = format!("a{agent}.bifxml");
        sandbox.write(&file, &(text + "</NETWORK></BIF>"));
        json!({"file": file, "constraints": forbidden(&own)})
    })
}

/// A value, with the infinity that forbids for an illegal one.
fn cost(problem: &Problem, value: Option<i32>, infinity: &str) -> String {
    let forbids = || format!("{}{infinity}", if problem.maximise { "-" } else { "" });
    value.map_or_else(forbids, |value| value.to_string())
}

pub fn pydcop(problem: &Problem, sandbox: &Sandbox) -> &'static str {
    let owner =
        |owner: Option<usize>| join(owner.map(|agent| format!("    agent: a{agent}\n")), "");
    let mut text = format!("objective: {}\ndomains:\n", objective(problem));
    text += "  d1: {values: [0]}\n  d2: {values: [0, 1]}\n  d3: {values: [0 .. 2]}\nvariables:\n";
    for (v, size) in problem.sizes.iter().enumerate() {
        text += &format!("  x{v}:\n    domain: d{size}\n{}", owner(problem.owners[v]));
    }
    text += "constraints:\n";
    for (n, constraint) in problem.constraints.iter().enumerate() {
        let scope = join(names(&constraint.scope), ", ");
        text += &format!("  c{n}:\n{}", owner(constraint.owner));
        text += &match constraint.as_expression {
            true => "    type: intention\n    function: |\n".to_owned(),
            false => format!("    type: extensional\n    variables: [{scope}]\n    values:\n"),
        };
        for (tuple, value) in &constraint.tuples {
            text += &if constraint.as_expression {
                format!(
                    "      if [{scope}] == {tuple:?}: return {}\n",
                    cost(problem, *value, "float('inf')")
                )
            } else {
                format!("      {}: {}\n", cost(problem, *value, ".inf"), join(tuple, " "))
            };
        }
    }
    sandbox.write("problem.yaml", &text);
    "problem.yaml"
}

pub fn xcsp(problem: &Problem, sandbox: &Sandbox) -> &'static str {
    let owner = |owner: Option<usize>| join(owner.map(|agent| format!("agent='a{agent}'")), "");
    let [mut variables, mut relations, mut functions, mut constraints] =
        [const { String::new() }; 4];
    for (v, size) in problem.sizes.iter().enumerate() {
        variables +=
            &format!("<variable name='x{v}' domain='d{size}' {}/>\n", owner(problem.owners[v]));
    }
    for (n, constraint @ Constraint { scope, tuples, .. }) in problem.constraints.iter().enumerate()
    {
        let (owner, actual) = (owner(constraint.owner), join(names(scope), " "));
        constraints +=
            &format!("<constraint name='c{n}' scope='{actual}' reference='r{n}' {owner}>");
        let legal = tuples.iter().filter_map(|(tuple, value)| Some((tuple, (*value)?)));
        let default = cost(problem, None, "infinity");
        if constraint.as_expression {
            let body = legal.fold(default, |otherwise, (tuple, value)| {
                let tests = tuple.iter().enumerate().map(|(p, state)| format!("eq(P{p},{state})"));
                format!("if(and(true,{}),{value},{otherwise})", join(tests, ","))
            });
            let formal = join((0..scope.len()).map(|p| format!("int P{p}")), " ");
            functions += &format!("<function name='r{n}'><parameters>{formal}</parameters>");
            functions +=
                &format!("<expression><functional>{body}</functional></expression></function>\n");
            constraints += &format!("<parameters>{actual}</parameters>");
        } else {
            let listed =
                join(legal.map(|(tuple, value)| format!("{value}:{}", join(tuple, " "))), "|");
            relations +=
                &format!("<relation name='r{n}' semantics='soft' defaultCost='{default}'>");
            relations += &format!("{listed}</relation>\n");
        }
        constraints += "</constraint>\n";
    }
    let domains = join((1..=3).map(|n| format!("<domain name='d{n}'>0..{}</domain>", n - 1)), "");
    let text = format!(
        "<instance><presentation maximize='{}'/><domains>{domains}</domains>
         <variables>{variables}</variables><relations>{relations}</relations>
         <functions>{functions}</functions><constraints>{constraints}</constraints></instance>",
        problem.maximise
    );
    sandbox.write("problem.xml", &text);
    "problem.xml"
}
