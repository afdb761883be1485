//! What the coordinator knows of each agent's presence, and whom it waits for outside a turn.

use sepset_model::AgentId;

#[derive(Clone, Copy, Default)]
struct Member {
    /// It has shown its token on a connection that is still open.
    connected: bool,
    silent: bool,
    /// It was left out of a turn, and its neighbours have not been told that it is back.
    left_out: bool,
    /// It has yet to arrive, to confirm its report, or to leave.
    awaited: bool,
}

pub struct Members {
    members: Vec<Member>,
    awaited: usize,
}

impl Members {
    pub fn new(agents: usize) -> Self {
        Self { members: vec![Member::default(); agents], awaited: 0 }
    }

    pub fn is_silent(&self, agent: AgentId) -> bool {
        self.members[agent].silent
    }

    pub fn are_all_silent(&self) -> bool {
        self.members.iter().all(|member| member.silent)
    }

    /// The silent agents, in order.
    pub fn silent(&self) -> Vec<AgentId> {
        (0..self.members.len()).filter(|&agent| self.is_silent(agent)).collect()
    }

    /// Whether a turn that was sent now would reach the process whose token is known.
    pub fn is_present(&self, agent: AgentId) -> bool {
        self.members[agent].connected && !self.members[agent].silent
    }

    pub fn set_silent(&mut self, agent: AgentId, silent: bool) {
        self.members[agent].silent = silent;
    }

    pub fn set_connected(&mut self, agent: AgentId, connected: bool) {
        self.members[agent].connected = connected;
    }

    pub fn leave_out(&mut self, agent: AgentId) {
        self.members[agent].left_out = true;
    }

    /// Leaves the silent agents out of a new turn. Returns them and those that are back, in order.
    pub fn open_turn(&mut self) -> (Vec<AgentId>, Vec<AgentId>) {
        let (mut silent, mut back) = (vec![], vec![]);
        for (agent, member) in self.members.iter_mut().enumerate() {
            if member.silent {
                silent.push(agent);
            } else if member.left_out {
                back.push(agent);
            }
            member.left_out = member.silent;
        }
        (silent, back)
    }

    pub fn is_awaited(&self, agent: AgentId) -> bool {
        self.members[agent].awaited
    }

    pub fn set_awaited(&mut self, agent: AgentId, awaited: bool) {
        let was = std::mem::replace(&mut self.members[agent].awaited, awaited);
        self.awaited = self.awaited + usize::from(awaited) - usize::from(was);
    }

    pub fn awaits_any(&self) -> bool {
        self.awaited > 0
    }
}
