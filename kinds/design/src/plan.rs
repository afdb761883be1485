//! From a whole problem to a fleet: its links, and what each process is given.

use std::sync::Arc;

use sepset_api::graph::has_cycle;
use sepset_api::{Interface, Limits, Link, Refusal, Rows, Topology, Var, Variable, rooted_at};

use crate::hypertree::{self, Carried, Holders, Hypertree};
use crate::methods::elimination::{Attempts, Graph};
use crate::methods::sealed::{self, Planner, Tables};
use crate::methods::search::{self, Algorithm};
use crate::methods::{analysis, prices};
use crate::model::{Network, Part, Rules, SharedLimit};
use crate::presolve::{self, Reduced};
use crate::sizes::{self, Estimate, Own};
use crate::{Design, Request, spanning};

/// Tables of fewer bytes in all are solved so quickly that making them smaller would not pay.
const SMALL: f64 = (1 << 20) as f64;

/// Tables of fewer bytes in all can be solved many times over, to narrow a conflict.
const MODEST: f64 = (64 << 20) as f64;

/// An agent that reads fewer cells than this is done in some milliseconds.
const QUICK: f64 = 1e7;

/// How many children a root is given when separate trees are joined, to keep the one tree shallow.
const FAN_OUT: usize = 4;

/// A problem's hypertree, and what solving it exactly would cost.
pub(crate) struct Layout {
    pub holders: Holders,
    pub own: Own,
    pub tree: Hypertree,
    pub estimate: Estimate,
    /// The given links, if the tree is only one of several that they allow.
    graph: Option<Graph>,
}

impl Layout {
    fn new(network: &Network, limits: &Limits) -> Result<Self, Refusal> {
        let (holders, own) = (hypertree::holders(network), Own::new(network, limits)?);
        let agents = network.subnets.len();
        let exact = |tree: Hypertree| (Estimate::new(&own, &tree, None), tree);
        let of_links = |links: &[_]| match network.root {
            Some(root) => exact(Hypertree::of_places(rooted_at(agents, links, &[root]), &holders)),
            None => exact(Hypertree::of_links(agents, links, &holders)),
        };
        let of_order = |order: &[_]| exact(Hypertree::of_order(network, order, &holders));
        let carrying = || {
            let ordered = of_order(&hypertree::search(network, &own.shapes, &holders));
            let cells = (ordered.0.cost() / 8.0).min(limits.memory as f64);
            let narrow = spanning::narrow_links(&network.variables, &holders, &ordered.1, cells);
            let rank = |estimate: &Estimate| (!estimate.fits(limits), estimate.cost());
            let narrow = narrow.map(|links| of_links(&links));
            narrow.filter(|narrow| rank(&narrow.0) < rank(&ordered.0)).unwrap_or(ordered)
        };
        // Where it can be had, a tree that shows each variable only to its holders is best.
        let built = || {
            hypertree::junction_links(network, &holders)
                .map(|links| of_links(&links))
                .filter(|(estimate, _)| estimate.fits(limits))
                .unwrap_or_else(carrying)
        };
        let ((estimate, tree), graph) = match (&network.links, &network.order) {
            (Some(links), _) if has_cycle(agents, links) => {
                let spanned = |model: &[_]| {
                    let graph = Graph::new(network, links, &holders, model);
                    (exact(graph.first_tree(agents, &holders)), Some(graph))
                };
                let (plain, modelled) = (spanned(&[]), spanned(&built().1.places));
                std::cmp::min_by(plain, modelled, |(a, _), (b, _)| a.0.bytes.total_cmp(&b.0.bytes))
            }
            (Some(links), _) => (of_links(links), None),
            (None, Some(order)) => (of_order(order), None),
            (None, None) => (built(), None),
        };
        Ok(Self { holders, own, tree, estimate, graph })
    }

    /// The problem as its hard constraints leave it, with the layout of that, if it is to be used.
    fn reduced(
        &self,
        network: &Network,
        request: &Request,
        limits: &Limits,
    ) -> Result<Option<(Reduced, Self)>, Refusal> {
        let is_within = |bytes| self.estimate.bytes <= bytes && self.estimate.fits(limits);
        // A baseline runs as it was published, on the problem as it was given.
        let is_wanted = request.algorithm.map_or(!is_within(SMALL), |it| it == Algorithm::Anneal);
        let Some(reduced) = is_wanted.then(|| presolve::reduce(network, &self.holders)).flatten()
        else {
            return Ok(None);
        };
        let layout = Self::new(&reduced.network, limits)?;
        // With nothing left to choose there is likely a conflict, which only the whole can narrow.
        let is_settled = reduced.network.variables.iter().all(|it| it.domain.size() == 1);
        let pays = layout.estimate.fits(limits)
            && layout.estimate.cost() < self.estimate.cost()
            && !(is_settled && is_within(MODEST));
        let is_used = pays || request.algorithm.is_some() || !self.estimate.fits(limits);
        Ok(is_used.then_some((reduced, layout)))
    }

    /// The same with one fixed tree, which limits and questions need.
    fn joined(mut self, network: &Network, fan_out: usize) -> Result<Self, Refusal> {
        let roots: Vec<_> = self.tree.roots().take(2).collect();
        if let (Some(_), &[a, b]) = (&network.links, &roots[..]) {
            let [a, b] = [a, b].map(|agent| &network.subnets[agent].name);
            let cause = format!(
                "limits, `top` and `explain` need links that join all agents, and none lead from \
                 `{a}` to `{b}`"
            );
            return Err(Refusal::new(cause).hint("add one, or leave `links` out"));
        }
        if roots.len() > 1 {
            self.tree.join(fan_out);
            self.estimate = Estimate::new(&self.own, &self.tree, None);
        }
        Ok(Self { graph: None, ..self })
    }
}

impl Design {
    /// Finds a hypertree if the network has none, and refuses a problem that passes the limits.
    pub fn new(network: Network, limits: &Limits) -> Result<Self, Refusal> {
        Self::requested(network, &Request::default(), limits)
    }

    /// As [`Design::new`], for a user who may have said how to search.
    pub(crate) fn requested(
        network: Network,
        request: &Request,
        limits: &Limits,
    ) -> Result<Self, Refusal> {
        if request.tables == Some(Tables::Sealed) {
            return Self::sealed(network, request, Planner::Launcher, limits);
        }
        let layout = Layout::new(&network, limits)?;
        if request.questions.any() || !network.limits.is_empty() {
            return Self::analysed(network, layout, (request, limits), false);
        }
        match layout.reduced(&network, request, limits)? {
            None => Self::with_layout(network, layout, request, limits),
            Some((Reduced { network: smaller, followers, implicated }, smaller_layout)) => {
                let mut design = Self::with_layout(smaller, smaller_layout, request, limits)?;
                Arc::make_mut(&mut design.rules).implicated = implicated;
                for (id, follower) in followers {
                    let (place, held) = (id.0 as usize, &layout.holders[id.0 as usize]);
                    for &agent in held {
                        Arc::make_mut(&mut design.parts[agent]).variables.push(follower.clone());
                    }
                    design.holders[place].clone_from(held);
                    design.owners[place] =
                        network.owners.as_ref().map_or(held[0], |all| all[place]);
                    design.leaders.push((id, follower.id));
                }
                Ok(design)
            }
        }
    }

    /// The exact plan of a party, who must not shrink a problem that it sees only a part of.
    pub(crate) fn of_party(
        network: Network,
        request: &Request,
        limits: &Limits,
    ) -> Result<Self, Refusal> {
        let layout = Layout::new(&network, limits)?;
        if request.questions.any() || !network.limits.is_empty() {
            return Self::analysed(network, layout, (request, limits), true);
        }
        Self::exact(network, layout, limits)
    }

    /// The plan for sealed tables. The problem is not made smaller, as that would show its numbers.
    pub(crate) fn sealed(
        network: Network,
        request: &Request,
        planner: Planner,
        limits: &Limits,
    ) -> Result<Self, Refusal> {
        request.admit_sealed()?;
        let mut layout = Layout::new(&network, limits)?;
        if !network.limits.is_empty() {
            layout = layout.joined(&network, FAN_OUT)?;
        }
        sealed::plan(network, layout, planner, limits)
    }

    /// The plan of a problem that has limits, or of which more is asked than the best design.
    fn analysed(
        network: Network,
        layout: Layout,
        (request, limits): (&Request, &Limits),
        is_party: bool,
    ) -> Result<Self, Refusal> {
        let asks = request.questions.any();
        let may_price = request.may_search(limits);
        let by_prices = match SharedLimit::only(&network.limits) {
            // A party cannot tell whether the totals will fit, so its manifest decides.
            Some(_) => {
                let fits = || analysis::is_sure_to_fit(&network, layout.estimate.bytes, limits);
                may_price && !asks && (is_party || !fits())
            }
            None => !network.limits.is_empty(),
        };
        let refuse = |cause, hint| Err(Refusal::new(cause).hint(hint));
        if request.algorithm.is_some() {
            let cause = "a search by `algorithm` knows no shared limits, `top` or `explain`";
            return refuse(cause, "leave `algorithm` out");
        } else if by_prices && asks {
            let cause =
                "`top` and `explain` need an exact solve, and only one limit is met exactly";
            return refuse(cause, "leave them out: the result has each limit's price");
        } else if by_prices && !may_price {
            let cause = "only one limit, with one entry, is met exactly";
            let hint = match is_party {
                true => {
                    "`approximate: true` meets many by prices, and proves a bound on the optimum"
                }
                false => "--approximate meets many by prices, and proves a bound on the optimum",
            };
            return refuse(cause, hint);
        }
        // On a chain, each agent adds just its own few totals to the many that it is sent.
        let fan_out = if by_prices || network.limits.is_empty() { FAN_OUT } else { 1 };
        let layout = layout.joined(&network, fan_out)?;
        let mut design = Self::exact(network, layout, limits).map_err(|refusal| {
            refusal.hint("limits, `top` and `explain` need exact tables: raise the limit on them")
        })?;
        match by_prices {
            true => prices::attach(&mut design, request.rounds, limits, is_party)?,
            false => analysis::attach(&mut design, request.questions, limits, is_party)?,
        }
        Ok(design)
    }

    /// Adds a method's own variables to every link, for a method that sends rows of states.
    pub(crate) fn carry(
        &mut self,
        variables: impl IntoIterator<Item = Variable> + Clone,
    ) -> Result<(), Refusal> {
        if let Some(large) = self.rules.public.iter().find(|v| v.domain.size() > Rows::MOST_VALUES)
        {
            let (name, most) = (&large.name, Rows::MOST_VALUES);
            let cause = format!(
                "with limits, `top` or `explain`, the public `{name}` can have {most} states at most"
            );
            return Err(
                Refusal::new(cause).hint("take coarser steps, or split it into two variables")
            );
        }
        for link in
            self.topology.links.iter_mut().filter(|_| variables.clone().into_iter().count() > 0)
        {
            let carried = link.says[0].iter().flat_map(Interface::variables).cloned();
            let interface = Interface::new(carried.chain(variables.clone()));
            *link = Link::between(link.ends[0], link.ends[1], interface);
        }
        Ok(())
    }

    fn with_layout(
        network: Network,
        layout: Layout,
        request: &Request,
        limits: &Limits,
    ) -> Result<Self, Refusal> {
        if request.algorithm.is_none()
            && (!request.may_search(limits) || layout.estimate.fits(limits))
        {
            let Layout { tree, holders, estimate, .. } = &layout;
            let attempts = estimate
                .fits(limits)
                .then(|| Attempts::of_fleet(&network, (tree, holders), estimate));
            let mut design = Self::exact(network, layout, limits)?;
            for (part, attempts) in
                design.parts.iter_mut().zip(attempts.flatten().unwrap_or_default())
            {
                Arc::make_mut(part).pruning = Some(attempts.into());
            }
            return Ok(design);
        }
        search::plan(network, (layout.holders, layout.own, layout.tree), request, limits)
    }

    fn exact(network: Network, layout: Layout, limits: &Limits) -> Result<Self, Refusal> {
        let Layout { holders, tree, estimate, graph, .. } = layout;
        estimate.admit(&network, &tree, limits)?;
        let interfaces = sizes::interfaces(&tree, &holders, limits)?;
        let mut design = Self::divide(network, holders, tree, &interfaces, estimate);
        if let Some(graph) = graph {
            graph.widen(&mut design, &interfaces, limits);
        }
        Ok(design)
    }

    /// Gives each agent its own subnet, and the coordinator only what is public.
    pub(crate) fn divide(
        network: Network,
        holders: Holders,
        tree: Hypertree,
        interfaces: &[Carried],
        estimate: Estimate,
    ) -> Self {
        let variables = &network.variables;
        let variable = |id: &Var| variables[id.0 as usize].clone();
        let agents = network.subnets.iter().map(|subnet| subnet.name.clone()).collect();
        let mut topology = Topology { agents, links: vec![] };
        let mut is_public = vec![false; variables.len()];
        // Siblings often have the same interface, and then share one.
        let mut made = foldhash::HashMap::default();
        topology.links.reserve_exact(tree.places.len());
        for (child, (place, carried)) in tree.places.iter().zip(interfaces).enumerate() {
            let Some(parent) = place.parent else { continue };
            carried.iter().for_each(|id| is_public[id.0 as usize] = true);
            let interface =
                made.entry(carried).or_insert_with(|| Interface::new(carried.iter().map(variable)));
            topology.links.push(Link::between(parent, child, interface.clone()));
        }
        let public = variables.iter().filter(|v| is_public[v.id.0 as usize]).cloned().collect();
        let rules = Arc::new(Rules::new(&network, &tree.places, public));
        let Network { name, objective, variables, owners, subnets, .. } = network;
        let owners = owners.unwrap_or_else(|| tree.choosers(&holders));
        let variable = |id: &Var| variables[id.0 as usize].clone();
        let (agent, sizes) = estimate.largest();
        let (largest, memory) = ((agent, sizes.clone()), estimate.bytes as u64);
        let shares = subnets.into_iter().zip(tree.places).zip(estimate.agents);
        let parts = shares.map(|((subnet, place), (strategy, sizes))| {
            let variables = subnet.design.iter().map(variable).collect();
            Arc::new(Part {
                subnet,
                variables,
                objective,
                place,
                strategy,
                quick: sizes.work < QUICK,
                search: None,
                graph_memory: None,
                pruning: None,
                analysis: None,
                prices: None,
                sealed: None,
                is_party: false,
            })
        });
        let parts = parts.collect();
        Self {
            name,
            variables,
            holders,
            owners,
            leaders: vec![],
            topology,
            rules,
            parts,
            memory,
            memories: estimate.shares,
            largest,
        }
    }
}
