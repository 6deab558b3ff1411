//! A machine that has a daemon: this one, or another that is reached over SSH.

use reasonix_proto::{Problem, socket::Places};

use super::{
    greeting::{GreetedPipe, StartPolicy},
    local,
    ssh::SshPrompts,
};
use crate::destination::{self, SshHost};

#[derive(Clone)]
pub enum Machine {
    Local(Places),
    Remote(SshHost),
}

impl Machine {
    pub fn of_destination() -> Result<Self, Problem> {
        destination::host().cloned().map_or_else(|| Places::find().map(Self::Local), |host| Ok(Self::Remote(host)))
    }

    pub async fn dial(&self, when: StartPolicy, prompts: SshPrompts) -> Result<GreetedPipe, Problem> {
        match self {
            Self::Local(places) => local::dial(places, when).await,
            Self::Remote(host) => host.dial(when, prompts).await,
        }
    }
}
