//! Decides whether a command's connection may pass, and asks a person about a host that is not listed.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex},
};

use reasonix_base::lock;
use reasonix_core::policy::{Endpoint, HostVerdict, Policy};
use reasonix_network::proxy::{ProxyError, ProxyRequest};
use reasonix_proto::{Environment, authority::Answer};
use tokio::{
    net::TcpStream,
    sync::{oneshot, watch},
};
use tokio_util::sync::CancellationToken;

use super::registries::Registries;

/// Hosts beyond this many at once are refused without asking, and those beyond as many again are not named.
const MAX_OPEN_QUESTIONS: usize = 8;

/// All that decides on a session's connections, as things stood when its latest call was judged.
pub struct HostRules {
    /// The user's rules and `allow_hosts`.
    pub policy: Policy,
    /// What the user's package managers need.
    pub registries: Arc<Registries>,
    /// What a person has said of each host that this session has asked about.
    pub answered: BTreeMap<String, bool>,
    /// Whether nobody is there to be asked.
    pub is_unattended: bool,
    /// The client's whole environment, which says what the user's own proxy is.
    pub env: Environment,
}

impl HostRules {
    /// What the config and the registries say of an endpoint.
    pub async fn verdict_on(&self, endpoint: &Endpoint) -> HostVerdict {
        match self.policy.judge_host(endpoint) {
            HostVerdict::Unlisted if self.answered.get(&endpoint.to_string()) == Some(&true) => HostVerdict::Covered,
            HostVerdict::Unlisted if self.registries.need(endpoint).await => HostVerdict::Named,
            verdict => verdict,
        }
    }

    /// The ports of the services on this machine that commands may reach.
    pub(super) fn local_ports(&self) -> BTreeSet<u16> {
        let of_registries = self.registries.configured().filter(Endpoint::is_local).map(|endpoint| endpoint.port);
        self.policy.allow_hosts.iter().filter_map(|pattern| pattern.local_port()).chain(of_registries).collect()
    }
}

/// A host that a command waits to reach.
pub struct HostQuestion {
    /// The host, with its port unless that is one of the web's.
    pub host: String,
    /// The rules that would allow it from now on.
    pub always: Vec<String>,
    /// Gets the person's answer. It is closed once nothing waits for that.
    pub answer: oneshot::Sender<Answer>,
}

/// One session's part of the proxy.
pub struct HostAdmission {
    /// Puts a question to the session's people. With none, it says that one of the earlier ones is no longer wanted.
    ask: Box<dyn Fn(Option<HostQuestion>) + Send + Sync>,
    rules: Mutex<Option<Arc<HostRules>>>,
    hosts: watch::Sender<AskedHosts>,
}

#[derive(Default)]
struct AskedHosts {
    /// Whether each host was allowed. It is `None` until a person has answered.
    answers: BTreeMap<String, Option<bool>>,
    /// What has happened since the model was last told.
    news: HostNews,
    /// Withdraws the open questions.
    withdrawal: CancellationToken,
}

/// What the model must be told of the hosts that its commands wanted.
#[derive(Default)]
pub struct HostNews {
    /// Those that they were kept from.
    pub refused: BTreeSet<String>,
    /// Those that a person has allowed, perhaps after the command had given up.
    pub allowed: BTreeSet<String>,
}

impl HostAdmission {
    /// It refuses every host until it is given rules.
    pub fn new(ask: impl Fn(Option<HostQuestion>) + Send + Sync + 'static) -> Self {
        Self { ask: Box::new(ask), rules: Mutex::default(), hosts: watch::Sender::default() }
    }

    pub(crate) fn set_rules(&self, rules: Arc<HostRules>) {
        *lock(&self.rules) = Some(rules);
    }

    /// Serves one connection to the proxy.
    pub(super) async fn serve(self: Arc<Self>, client: TcpStream) {
        let rules = lock(&self.rules).clone();
        let Some((mut request, rules)) = ProxyRequest::read(client).await.zip(rules) else { return };
        let (host, port) = request.destination();
        let endpoint = Endpoint::new(host, port);
        let verdict = rules.verdict_on(&endpoint).await;
        let refusal = match &verdict {
            HostVerdict::Named | HostVerdict::Covered => None,
            HostVerdict::Denied(rule) => Some(format!("the deny rule {rule} forbids it")),
            _ if endpoint.is_local() => {
                Some(format!("it is this machine, and allow_hosts does not name \"{endpoint}\""))
            }
            _ if self.is_approved(&endpoint, &verdict, &rules).await => None,
            _ => Some("it is not on the list of hosts, and nobody has approved it".into()),
        };
        let Some(why) = refusal else {
            return request
                .carry(&rules.env, |address| verdict == HostVerdict::Named || !is_of_this_machine(address))
                .await;
        };
        self.hosts.send_modify(|hosts| {
            if hosts.news.refused.len() < 2 * MAX_OPEN_QUESTIONS {
                hosts.news.refused.insert(endpoint.to_string());
            }
        });
        request.refuse(&ProxyError::Forbidden(why)).await;
    }

    async fn is_approved(self: &Arc<Self>, endpoint: &Endpoint, verdict: &HostVerdict, rules: &HostRules) -> bool {
        let host = endpoint.to_string();
        if let Some(is_allowed) = rules.answered.get(&host) {
            return *is_allowed;
        } else if rules.is_unattended {
            return false;
        }
        let mut withdrawal = None;
        self.hosts.send_modify(|hosts| {
            if !hosts.answers.contains_key(&host)
                && hosts.answers.values().filter(|answer| answer.is_none()).count() < MAX_OPEN_QUESTIONS
            {
                hosts.answers.insert(host.clone(), None);
                withdrawal = Some(hosts.withdrawal.clone());
            }
        });
        if let Some(withdrawal) = withdrawal {
            let always = (*verdict == HostVerdict::Unlisted).then(|| format!("WebFetch(domain:{})", endpoint.host));
            // The question outlasts a connection whose program gives up.
            tokio::spawn(self.clone().put_to_person(host.clone(), Vec::from_iter(always), withdrawal));
        }
        let mut hosts = self.hosts.subscribe();
        hosts
            .wait_for(|hosts| hosts.answers.get(&host) != Some(&None))
            .await
            .is_ok_and(|hosts| hosts.answers.get(&host) == Some(&Some(true)))
    }

    async fn put_to_person(self: Arc<Self>, host: String, always: Vec<String>, withdrawal: CancellationToken) {
        let (sender, answer) = oneshot::channel();
        (self.ask)(Some(HostQuestion { host: host.clone(), always, answer: sender }));
        let answer = withdrawal.run_until_cancelled(answer).await;
        if answer.is_none() {
            (self.ask)(None);
        }
        self.hosts.send_modify(|hosts| match answer {
            Some(Ok(Answer::Approved)) => {
                hosts.news.allowed.insert(host.clone());
                hosts.answers.insert(host, Some(true));
            }
            Some(Ok(_)) => {
                hosts.news.refused.insert(host.clone());
                hosts.answers.insert(host, Some(false));
            }
            Some(Err(_)) | None => drop(hosts.answers.remove(&host)),
        });
    }

    /// Waits until no question is open, and gives what has happened since this was last called.
    pub async fn settled_news(&self) -> HostNews {
        drop(self.hosts.subscribe().wait_for(|hosts| !hosts.answers.values().any(Option::is_none)).await);
        let mut news = HostNews::default();
        self.hosts.send_modify(|hosts| news = std::mem::take(&mut hosts.news));
        news
    }

    /// Withdraws the open questions, because the commands that raised them have been stopped.
    pub fn withdraw_questions(&self) {
        self.hosts.send_modify(|hosts| std::mem::take(&mut hosts.withdrawal).cancel());
    }
}

impl HostNews {
    /// What to add to a command's output.
    pub fn note(&self) -> String {
        let names = |hosts: &BTreeSet<String>| Vec::from_iter(hosts.iter().map(String::as_str)).join(", ");
        let mut note = String::new();
        if !self.refused.is_empty() {
            note += &format!(
                "\n[The sandbox refused to connect to {}. Go on without that, and say so in your report: the user can add a host to allow_hosts.]",
                names(&self.refused)
            );
        }
        if !self.allowed.is_empty() {
            note += &format!(
                "\n[A person has allowed {}. If the command gave up waiting for that, run it again.]",
                names(&self.allowed)
            );
        }
        note
    }
}

/// A name that anyone can register may lead to this machine's own services, or to those of its cloud.
fn is_of_this_machine(address: &SocketAddr) -> bool {
    match address.ip().to_canonical() {
        IpAddr::V4(v4) => v4.is_loopback() || v4.is_link_local() || v4.octets()[0] == 0,
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unicast_link_local() || v6.is_unspecified(),
    }
}
