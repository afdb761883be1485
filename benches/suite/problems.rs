//! Generated problems.

use std::collections::BTreeSet;

use sepset_model::Stream;
use serde_json::{Map, json};

/// A design network on a random tree. Each agent shares a variable with each neighbour.
pub fn design_tree(agents: usize) -> String {
    let mut random = Stream::new(agents as u64);
    let links: Vec<_> = (1..agents).map(|child| [random.below(child), child]).collect();
    let mut held: Vec<_> = (0..agents).map(|agent| vec![format!("own{agent}")]).collect();
    for &[parent, child] in &links {
        held[parent].push(format!("shared{child}"));
        held[child].push(format!("shared{child}"));
    }
    let subnet = |(agent, variables): (usize, &Vec<String>)| {
        let design: Map<_, _> =
            variables.iter().map(|v| (v.clone(), json!(["a", "b", "c"]))).collect();
        let utility = |pair: &[String]| {
            let table: Vec<_> = (0..9).map(|_| random.below(100)).collect();
            (pair[1].replace("shared", "u"), json!({"parents": pair, "table": table}))
        };
        let utilities: Map<_, _> = variables.windows(2).map(utility).collect();
        (format!("a{agent}"), json!({"design": design, "utilities": utilities}))
    };
    let subnets: Map<_, _> = held.iter().enumerate().map(subnet).collect();
    let links: Vec<_> = links.iter().map(|ends| ends.map(|agent| format!("a{agent}"))).collect();
    json!({"kind": "design", "agents": subnets, "links": links}).to_string()
}

/// Two agents whose interface has `width` variables of ten states. A private variable of each
/// depends on them all, so the table that crosses the link cannot be split.
pub fn wide_interface(width: usize) -> String {
    let mut random = Stream::new(0);
    let states: Vec<_> = (0..10).map(|state| format!("s{state}")).collect();
    let mut subnet = |own: &str| {
        let shared = (0..width).map(|i| format!("shared{i}"));
        let mut design: Map<_, _> = shared.clone().map(|name| (name, json!(states))).collect();
        design.insert(own.into(), json!(["a", "b"]));
        let utility = |name: String| {
            let table: Vec<_> = (0..20).map(|_| random.below(100)).collect();
            (name.replace("shared", "u"), json!({"parents": [name, own], "table": table}))
        };
        json!({"design": design, "utilities": shared.map(utility).collect::<Map<_, _>>()})
    };
    let agents = json!({"left": subnet("l"), "right": subnet("r")});
    json!({"kind": "design", "agents": agents, "links": [["left", "right"]]}).to_string()
}

/// A chain of agents, each with a formula and a constraint over two variables of 20 states.
pub fn formulas(agents: usize) -> String {
    let subnet = |i: usize| {
        let (x, y) = (format!("x{i}"), format!("x{}", i + 1));
        let subnet = json!({
            "design": {&x: "1 .. 20", &y: "1 .. 20"},
            "utilities": {"gain": {"formula": format!("abs({x} - {}) * {y} / (1 + {x})", i % 20)}},
            "constraints": [format!("{x} + {y} <= 30")],
        });
        (format!("a{i}"), subnet)
    };
    json!({"kind": "design", "agents": (0..agents).map(subnet).collect::<Map<_, _>>()}).to_string()
}

/// A buyer's scenario, and the CSV file `name` that it reads, with 100 suppliers for each part.
pub fn price_list(rows: usize, name: &str) -> (String, String) {
    let mut random = Stream::new(0);
    let line = |row| format!("{},{},{}\n", row / 100 + 1, row % 100 + 1, random.below(1000));
    let lines: String = (0..rows).map(line).collect();
    let design = json!({"part": format!("1 .. {}", rows / 100), "supplier": "1 .. 100"});
    let buyer = json!({"design": design, "utilities": {"cost": {"csv": name}}});
    let scenario = json!({"kind": "design", "objective": "min", "agents": {"buyer": buyer}});
    (scenario.to_string(), format!("part,supplier,cost\n{lines}"))
}

/// Firms with six parts each, of which the lighter cost more, under one limit on the total mass.
pub fn budget(firms: usize) -> String {
    let random = &mut Stream::new(1);
    let mut sorted = |least: usize, most: usize| {
        let mut numbers = [0; 6].map(|_| least + random.below(most - least));
        numbers.sort_unstable();
        numbers
    };
    let firm = |i| {
        let (part, mut costs, masses) = (format!("part{i}"), sorted(30, 500), sorted(200, 2400));
        costs.reverse();
        let subnet = json!({
            "design": {&part: "1 .. 6"},
            "utilities": {"cost": {"parents": [&part], "table": costs}},
            "uses": {"mass": {"parents": [&part], "table": masses}},
        });
        (format!("firm{i}"), subnet)
    };
    let agents: Map<_, _> = (0..firms).map(firm).collect();
    let limits = json!({"mass": {"max": 1000 * firms}});
    json!({"kind": "design", "objective": "min", "limits": limits, "agents": agents}).to_string()
}

/// Homes that would all like to charge a car at one time, under a limit on each of 12 hours.
pub fn street(homes: usize) -> String {
    let mut random = Stream::new(0);
    let home = |i| {
        let (start, haste, hours) = (format!("start{i}"), 1 + random.below(9), 2 + random.below(3));
        let load = format!("4 if {start} <= hour < {start} + {hours} else 0");
        let subnet = json!({
            "design": {&start: "0 .. 8"},
            "utilities": {"wait": {"formula": format!("{haste} * abs({start} - 4)")}},
            "uses": {"load": {"formula": load}},
        });
        (format!("home{i}"), subnet)
    };
    let agents: Map<_, _> = (0..homes).map(home).collect();
    // No design can use the last 3, so none reaches the bound and ends the run early.
    let limits = json!({"load": {"size": 12, "index": "hour", "max": 2 * homes + 3}});
    json!({"kind": "design", "objective": "min", "rounds": 40, "limits": limits, "agents": agents})
        .to_string()
}

/// A row for each link of the learners' binary tree in every tenth of 1,000 steps.
pub fn connectivity_log(agents: usize) -> String {
    let mut random = Stream::new(0);
    let mut log = String::from("step,a,b,up\n");
    for step in (0..1_000).step_by(10) {
        for child in 1..agents {
            log += &format!("{step},a{},a{child},{}\n", (child - 1) / 2, random.chance(0.8));
        }
    }
    log
}

/// A random cost to minimise on each edge of a graph, in the format of each solver.
pub struct Pairwise {
    variables: usize,
    states: usize,
    /// Each edge, with its costs for the second end's state running fastest.
    edges: Vec<([usize; 2], Vec<usize>)>,
}

impl Pairwise {
    pub fn tree(variables: usize) -> Self {
        Self::sparse(variables, 3, variables - 1)
    }

    /// A random tree, with more random edges up to `edges`.
    pub fn sparse(variables: usize, states: usize, edges: usize) -> Self {
        let mut random = Stream::new(edges as u64);
        let mut graph: BTreeSet<_> = (1..variables).map(|v| [random.below(v), v]).collect();
        while graph.len() < edges {
            let [a, b] = [(); 2].map(|()| random.below(variables));
            graph.extend((a < b).then_some([a, b]));
        }
        Self::on(variables, states, graph)
    }

    pub fn grid(side: usize, states: usize) -> Self {
        let cells = side * side;
        let across = (0..cells).filter(|cell| (cell + 1) % side != 0).map(|cell| [cell, cell + 1]);
        Self::on(cells, states, across.chain((side..cells).map(|cell| [cell - side, cell])))
    }

    fn on(variables: usize, states: usize, graph: impl IntoIterator<Item = [usize; 2]>) -> Self {
        let mut random = Stream::new(variables as u64);
        let mut costs = || (0..states * states).map(|_| random.below(100)).collect();
        Self { variables, states, edges: graph.into_iter().map(|edge| (edge, costs())).collect() }
    }

    /// Writes each of an edge's costs, given with its pair of states.
    fn tuples(
        &self,
        costs: &[usize],
        between: &str,
        write: fn(usize, usize, usize) -> String,
    ) -> String {
        let tuple = |(cell, &cost)| write(cell / self.states, cell % self.states, cost);
        costs.iter().enumerate().map(tuple).collect::<Vec<_>>().join(between)
    }

    fn each_variable(&self, write: impl Fn(usize) -> String) -> String {
        (0..self.variables).map(write).collect()
    }

    fn each_edge(&self, write: impl Fn(usize, usize, &[usize]) -> String) -> String {
        self.edges.iter().map(|([a, b], costs)| write(*a, *b, costs)).collect()
    }

    pub fn wcsp(&self) -> String {
        let Self { variables, states, edges } = self;
        let tables = self.each_edge(|a, b, costs| {
            let tuples = self.tuples(costs, "\n", |x, y, cost| format!("{x} {y} {cost}"));
            format!("2 {a} {b} 0 {}\n{tuples}\n", costs.len())
        });
        let domains = self.each_variable(|_| format!("{states} "));
        format!(
            "problem {variables} {states} {} {}\n{domains}\n{tables}",
            edges.len(),
            100 * edges.len()
        )
    }

    pub fn xcsp(&self) -> String {
        let variables = self.each_variable(|v| format!("<variable name='x{v}' domain='d'/>\n"));
        let relations = self.each_edge(|a, b, costs| {
            let tuples = self.tuples(costs, "|", |x, y, cost| format!("{cost}:{x} {y}"));
            format!("<relation name='r{a}_{b}' arity='2' semantics='soft'>{tuples}</relation>\n")
        });
        let constraints = self.each_edge(|a, b, _| {
            format!("<constraint name='c{a}_{b}' scope='x{a} x{b}' reference='r{a}_{b}'/>\n")
        });
        format!(
            "<instance><domains><domain name='d'>0..{}</domain></domains>\n\
             <variables>{variables}</variables><relations>{relations}</relations>\
             <constraints>{constraints}</constraints></instance>",
            self.states - 1
        )
    }

    pub fn pydcop(&self) -> String {
        let variables = self.each_variable(|v| format!("  x{v}: {{domain: d}}\n"));
        let agents = self.each_variable(|v| format!("  - a{v}\n"));
        let constraints = self.each_edge(|a, b, costs| {
            // The cost is the key, so tuples of equal cost stand together.
            let line = |cost: &usize| {
                let cells = (0..costs.len()).filter(|&cell| costs[cell] == *cost);
                let tuples: Vec<_> = cells.map(|c| format!("{} {}", c / self.states, c % self.states)).collect();
                format!("      {cost}: {}\n", tuples.join(" | "))
            };
            let values: String = BTreeSet::from_iter(costs).into_iter().map(line).collect();
            format!("  c{a}_{b}:\n    type: extensional\n    variables: [x{a}, x{b}]\n    values:\n{values}")
        });
        format!(
            "name: problem\nobjective: min\ndomains:\n  d: {{type: state, values: [0 .. {}]}}\n\
             variables:\n{variables}constraints:\n{constraints}agents:\n{agents}",
            self.states - 1
        )
    }

    pub fn bifxml(&self) -> String {
        let outcomes: String =
            (0..self.states).map(|s| format!("<OUTCOME>s{s}</OUTCOME>")).collect();
        let decisions = self.each_variable(|v| {
            format!("<VARIABLE TYPE='decision'><NAME>x{v}</NAME>{outcomes}</VARIABLE>\n")
        });
        let utilities = self.each_edge(|a, b, costs| {
            let table = self.tuples(costs, " ", |_, _, cost| cost.to_string());
            format!(
                "<VARIABLE TYPE='utility'><NAME>u{a}_{b}</NAME><OUTCOME>0</OUTCOME></VARIABLE>\n\
                 <DEFINITION><FOR>u{a}_{b}</FOR><GIVEN>x{a}</GIVEN><GIVEN>x{b}</GIVEN>\
                 <TABLE>{table}</TABLE></DEFINITION>\n"
            )
        });
        format!("<BIF VERSION='0.3'><NETWORK>{decisions}{utilities}</NETWORK></BIF>")
    }
}
