//! The methods by which a person trusts a workspace's own settings.

use reasonix_base::blocking;
use reasonix_proto::{
    Code, Problem,
    authority::Trust,
    method::{TrustGet, TrustSet},
};
use reasonix_session::ConfigLoader;
use reasonix_workspace::root_for;

pub async fn get(configs: ConfigLoader, TrustGet { workspace }: TrustGet) -> Result<Trust, Problem> {
    blocking(move || configs.trust_of(&root_for(&workspace)?)).await
}

pub async fn set(configs: ConfigLoader, TrustSet { workspace, fingerprint }: TrustSet) -> Result<Trust, Problem> {
    blocking(move || {
        let now = configs.trust_of(&root_for(&workspace)?)?;
        if fingerprint.as_ref().is_some_and(|shown| *shown != now.fingerprint) {
            return Err(Problem::new(
                Code::WrongState,
                "the settings changed after they were shown",
                "Run `rx trust` again.",
            ));
        }
        let trusted = fingerprint.is_some();
        configs.set_trust(now.workspace.clone(), fingerprint)?;
        Ok(Trust { trusted, ..now })
    })
    .await
}
