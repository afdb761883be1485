//! Branch and bound down the buckets, a whole set of rows at a time.
//!
//! After a collect with split buckets, every table that went up is an upper bound. A *row* gives
//! values to the variables that a bucket depends on, with a bound on any design that agrees with
//! them. The bucket extends each row by its own variable, drops those that cannot beat the best
//! design, and asks its children in turn. It answers with each row's *correction*: how far the
//! best that it and all below it can do falls short of the bound that they gave.

use foldhash::HashMap;
use sepset_model::{Column, Rows, Table, Var};

use super::{Axes, Axis, Buckets};

/// What one agent's search needs next.
#[derive(Debug)]
pub enum Step {
    /// The corrections of these rows, from the agent's child with this number.
    Ask(usize, Rows),
    /// Nothing: these are the corrections of the rows that it started with.
    Done(Vec<f64>),
}

/// One agent's share of the search. It asks each child that split a bucket exactly once.
pub struct Pruning<'a> {
    /// One for each bucket, in the order of elimination, and last one for the agent's interface.
    nodes: Vec<Node<'a>>,
    children: &'a [Subtree],
    /// The nodes that are waiting for a child.
    stack: Vec<Frame>,
    to_beat: f64,
    most_rows: usize,
    overflow: f64,
}

/// An agent of the hypertree, with all that are below it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Subtree {
    /// The variables that its tables and those below it share with the rest.
    pub interface: Axes,
    /// How many variables are eliminated in it. Small subtrees are asked first.
    pub size: usize,
    /// No whole table that is made in it has more cells.
    pub largest: u64,
}

impl Subtree {
    /// Whether a cap of so many cells splits none of its buckets. Its tables then need no correction.
    pub fn is_exact(&self, cells: u64) -> bool {
        self.largest <= cells
    }
}

#[derive(Clone, Copy)]
enum Child {
    Node(usize),
    Agent(usize),
}

#[derive(Default)]
struct Node<'a> {
    variable: Option<Axis>,
    mini_buckets: Vec<&'a [Table]>,
    /// The variables that its subtree shares with the rest, in the order of their numbers.
    separator: Axes,
    /// Each with the size of its subtree.
    children: Vec<(usize, Child)>,
    /// The rows that survived, with the best value of the variable in one more column.
    best: Rows,
}

/// A row with one more value.
#[derive(Clone, Copy)]
struct Extension {
    bound: f64,
    row: u32,
    value: u16,
}

struct Frame {
    node: usize,
    rows: Rows,
    extensions: Vec<Extension>,
    /// How many children have been asked.
    asked: usize,
    /// For each extension, the row that stands for it in the last question.
    projections: Vec<u32>,
}

impl<'a> Pruning<'a> {
    /// A search for designs whose utility is above `to_beat`, with so many rows at each bucket.
    ///
    /// The `buckets` come with the cap on their tables.
    pub fn new(
        (buckets, cells): (&'a Buckets<Table>, u64),
        children: &'a [Subtree],
        to_beat: f64,
        most_rows: usize,
    ) -> Self {
        let node = |(variable, mini_buckets): (Axis, Vec<&'a [Table]>)| Node {
            variable: Some(variable),
            separator: mini_buckets.iter().copied().flatten().flat_map(Table::axes).collect(),
            mini_buckets,
            ..Node::default()
        };
        let mut nodes: Vec<_> = buckets.mini_buckets().map(node).collect();
        let top = nodes.len();
        nodes.push(Node::default());
        let ranks: HashMap<Var, usize> = buckets.iter().map(|((id, _), _)| id).zip(0..).collect();
        let attach = |nodes: &mut [Node], separator: &[Axis], child| {
            let first = separator.iter().filter_map(|(id, _)| ranks.get(id)).min();
            let parent = &mut nodes[first.copied().unwrap_or(top)];
            parent.separator.extend_from_slice(separator);
            parent.children.push(child);
        };
        for (number, child) in children.iter().enumerate().filter(|(_, it)| !it.is_exact(cells)) {
            attach(&mut nodes, &child.interface, (child.size, Child::Agent(number)));
        }
        for rank in 0..=top {
            let node = &mut nodes[rank];
            node.separator.sort_unstable();
            node.separator.dedup();
            node.separator.retain(|axis| Some(*axis) != node.variable);
            node.children.sort_by_key(|&(size, _)| size);
            if rank < top {
                let size = 1 + node.children.iter().map(|(size, _)| size).sum::<usize>();
                let separator = node.separator.clone();
                attach(&mut nodes, &separator, (size, Child::Node(rank)));
            }
        }
        Self { nodes, children, stack: vec![], to_beat, most_rows, overflow: f64::NEG_INFINITY }
    }

    /// Begins with rows over the agent's interface, unless they lack a column or their bounds.
    pub fn start(&mut self, rows: Rows) -> Option<Step> {
        let top = self.nodes.len() - 1;
        let has_all = self.nodes[top].separator.iter().all(|&(id, _)| rows.column(id).is_some());
        if !has_all || rows.utilities().len() != rows.len() {
            return None;
        }
        self.enter(top, rows);
        Some(self.advance())
    }

    /// Carries on with a child's answer. A row that it does not cover counts as illegal.
    pub fn resume(&mut self, corrections: &[f64]) -> Step {
        self.correct(corrections);
        self.advance()
    }

    /// The best bound of any row that was dropped for want of room. No other design was missed.
    pub fn overflow(&self) -> f64 {
        self.overflow
    }

    /// The positions of the best design that agrees with one of the rows that survived.
    pub fn choose(&self, interface: impl Iterator<Item = (Var, u16)>) -> Option<HashMap<Var, u16>> {
        let mut chosen: HashMap<_, _> = interface.collect();
        for node in self.nodes.iter().rev().skip(1) {
            let ((variable, values), separator) = node.best.columns().split_last()?;
            let wanted: Vec<_> =
                separator.iter().map(|(id, _)| chosen.get(id).copied()).collect::<Option<_>>()?;
            let matches = |&row: &usize| {
                separator.iter().zip(&wanted).all(|((_, column), &value)| column[row] == value)
            };
            chosen.insert(*variable, values[(0..values.len()).find(matches)?]);
        }
        Some(chosen)
    }

    fn advance(&mut self) -> Step {
        loop {
            let frame = self.stack.last_mut().expect("the search is under way");
            let node = &self.nodes[frame.node];
            match node.children.get(frame.asked) {
                Some(&(_, Child::Agent(child))) => {
                    let interface = &self.children[child].interface;
                    return Step::Ask(child, frame.project(node.variable, interface));
                }
                Some(&(_, Child::Node(child))) => {
                    let rows = frame.project(node.variable, &self.nodes[child].separator);
                    self.enter(child, rows);
                }
                None => {
                    let corrections = self.leave();
                    if self.stack.is_empty() {
                        return Step::Done(corrections);
                    }
                    self.correct(&corrections);
                }
            }
        }
    }

    fn enter(&mut self, node: usize, rows: Rows) {
        let extensions = match self.nodes[node].variable {
            Some(variable) => self.extend(node, variable, &rows),
            None => {
                let unchanged = |(&bound, row)| Extension { bound, row, value: 0 };
                rows.utilities().iter().zip(0..).map(unchanged).collect()
            }
        };
        self.stack.push(Frame { node, rows, extensions, asked: 0, projections: vec![] });
    }

    /// The best extensions of some rows that may yet beat the best design, in the rows' order.
    fn extend(&mut self, node: usize, (variable, size): Axis, rows: &Rows) -> Vec<Extension> {
        let node = &self.nodes[node];
        // With no child to correct them, only each row's best value matters, and all can be kept.
        let is_leaf = node.children.is_empty();
        let most = if is_leaf { usize::MAX } else { self.most_rows };
        let (mut kept, mut floor) = (vec![], self.to_beat);
        let block = 2048_usize.div_ceil(size);
        let (mut bounds, mut sums) = (vec![], vec![]);
        for (given, first) in rows.utilities().chunks(block).zip((0..).step_by(block)) {
            bounds.clear();
            bounds.extend(given.iter().flat_map(|&bound| std::iter::repeat_n(bound, size)));
            for tables in &node.mini_buckets {
                sums.clear();
                sums.resize(bounds.len(), 0.0);
                tables
                    .iter()
                    .for_each(|table| add(table, (variable, size), rows, first, &mut sums));
                // The row's bound counted on this mini-bucket's best value.
                for (bounds, sums) in bounds.chunks_exact_mut(size).zip(sums.chunks_exact(size)) {
                    let best = sums.iter().fold(f64::MIN, |a, &b| if b > a { b } else { a });
                    bounds.iter_mut().zip(sums).for_each(|(bound, sum)| *bound += sum - best);
                }
            }
            for (bounds, row) in bounds.chunks_exact(size).zip(first as u32..) {
                let all = bounds.iter().enumerate().filter(|&(_, &bound)| bound > floor);
                let all = all.map(|(value, &bound)| Extension { bound, row, value: value as u16 });
                match is_leaf {
                    true => kept.extend(all.reduce(|a, b| if b.bound > a.bound { b } else { a })),
                    false => kept.extend(all),
                }
            }
            if kept.len() / 2 > most {
                floor = keep_best(&mut kept, most);
            }
        }
        if kept.len() > most {
            floor = keep_best(&mut kept, most);
        }
        if floor > self.to_beat {
            self.overflow = self.overflow.max(floor);
        }
        kept
    }

    fn correct(&mut self, corrections: &[f64]) {
        let frame = self.stack.last_mut().expect("a child was asked");
        for (extension, &row) in frame.extensions.iter_mut().zip(&frame.projections) {
            extension.bound += corrections.get(row as usize).unwrap_or(&f64::NEG_INFINITY);
        }
        frame.extensions.retain(|extension| extension.bound > self.to_beat);
        frame.asked += 1;
    }

    /// Ends the last frame, keeps the way back, and returns its rows' corrections.
    fn leave(&mut self) -> Vec<f64> {
        let Frame { node, rows, extensions, .. } = self.stack.pop().expect("it was entered");
        let best = extensions.chunk_by(|a, b| a.row == b.row).filter_map(|same_row| {
            same_row.iter().copied().reduce(|a, b| if b.bound > a.bound { b } else { a })
        });
        let best: Vec<_> = best.collect();
        let mut corrections = vec![f64::NEG_INFINITY; rows.len()];
        for &Extension { bound, row, .. } in &best {
            corrections[row as usize] = bound - rows.utilities()[row as usize];
        }
        let node = &mut self.nodes[node];
        if let Some(variable) = node.variable {
            let axes = node.separator.iter().chain([&variable]);
            let columns = axes.map(|&(id, _)| (id, column(&rows, &best, id, variable.0)));
            node.best = Rows::new(columns, vec![]);
        }
        corrections
    }
}

impl Frame {
    /// The extensions as rows over `scope`. Those that agree on it share one, with their best bound.
    fn project(&mut self, variable: Option<Axis>, scope: &[Axis]) -> Rows {
        let own = variable.map_or(Var(u32::MAX), |(id, _)| id);
        let column = |of: &[Extension], id| column(&self.rows, of, id, own);
        let mut distinct = vec![];
        self.projections.clear();
        if scope.len() == self.rows.columns().len() + usize::from(variable.is_some()) {
            self.projections.extend(0..self.extensions.len() as u32);
            distinct.clone_from(&self.extensions);
        } else {
            // A key is the row's values as digits, and is numbered afresh before it overflows.
            let (mut keys, mut range) = (vec![0_u64; self.extensions.len()], 1_u64);
            for &(id, size) in scope {
                if range.checked_mul(size as u64).is_none() {
                    range = renumber(&mut keys);
                }
                range *= size as u64;
                for (key, &value) in keys.iter_mut().zip(&*column(&self.extensions, id)) {
                    *key = *key * size as u64 + u64::from(value);
                }
            }
            renumber(&mut keys);
            for (&extension, &key) in self.extensions.iter().zip(&keys) {
                match distinct.get_mut(key as usize) {
                    Some(Extension { bound, .. }) => *bound = bound.max(extension.bound),
                    None => distinct.push(extension),
                }
                self.projections.push(key as u32);
            }
        }
        let columns = scope.iter().map(|&(id, _)| (id, column(&distinct, id)));
        Rows::new(columns, distinct.iter().map(|extension| extension.bound).collect())
    }
}

/// The values of one variable in some extensions of `rows` by the variable `own`.
fn column(rows: &Rows, extensions: &[Extension], id: Var, own: Var) -> Column {
    if id == own {
        return extensions.iter().map(|extension| extension.value).collect();
    }
    let given = rows.column(id).expect("rows cover the separator");
    extensions.iter().map(|extension| given[extension.row as usize]).collect()
}

/// Numbers the distinct keys in the order in which they are met, and returns their count.
fn renumber(keys: &mut [u64]) -> u64 {
    let mut numbers = HashMap::with_capacity_and_hasher(keys.len(), Default::default());
    for key in keys {
        let next = numbers.len() as u32;
        *key = u64::from(*numbers.entry(*key).or_insert(next));
    }
    numbers.len() as u64
}

/// Adds a table to `sums`, which has a cell for each value of `own` in each row from `first` on.
fn add(table: &Table, (own, size): Axis, rows: &Rows, first: usize, sums: &mut [f64]) {
    let (mut offsets, mut stride, mut own_stride) = (vec![0; sums.len() / size], 1, 0);
    for (id, values) in table.axes().rev() {
        if id == own {
            own_stride = stride;
        } else {
            let column = &rows.column(id).expect("rows cover the separator")[first..];
            offsets.iter_mut().zip(column).for_each(|(at, &x)| *at += usize::from(x) * stride);
        }
        stride *= values;
    }
    for (sums, offset) in sums.chunks_exact_mut(size).zip(offsets) {
        let cells = &table.cells()[offset..];
        sums.iter_mut().enumerate().for_each(|(value, sum)| *sum += cells[value * own_stride]);
    }
}

/// Keeps the `most` best extensions in their order, and returns the best bound of the others.
fn keep_best(extensions: &mut Vec<Extension>, most: usize) -> f64 {
    let mut bounds: Vec<_> = extensions.iter().map(|extension| extension.bound).collect();
    let (better, &mut cut, _) = bounds.select_nth_unstable_by(most, |a, b| b.total_cmp(a));
    let mut ties = better.iter().filter(|&&bound| bound == cut).count();
    extensions.retain(|extension| {
        let is_kept_tie = extension.bound == cut && ties > 0;
        ties -= usize::from(is_kept_tie);
        extension.bound > cut || is_kept_tie
    });
    cut
}
