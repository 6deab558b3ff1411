//! Logins to servers, and their tokens on disk. rmcp speaks the protocol.

use std::{
    collections::HashMap,
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use reasonix_base::{blocking, content_id, files, lock};
use reasonix_config::OAuthConfig;
use reasonix_proto::{
    Code, Problem,
    peer::{Login, Transport},
};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationMetadata, AuthorizationMetadataSource,
    AuthorizationRequest, AuthorizationSession, ClientCredentialsConfig, CredentialRefreshGuard, CredentialStore,
    JwtSigningAlgorithm, OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
    StoredCredentials,
};
use serde::{Deserialize, Serialize};

use super::McpServerHandle;
use crate::{PeerError, PeerErrorKind};

pub struct Logins {
    folder: PathBuf,
    /// By file. A refresh token may be good for one use, so copies of a server take turns to refresh.
    turns: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
    /// By file: those that wait for a person's browser.
    pending: Mutex<HashMap<PathBuf, Arc<AuthorizationSession>>>,
}

/// Who we are to the authorization server. Tokens go only to the server that gave them, whatever is published later.
#[derive(Clone, Serialize, Deserialize)]
struct Registration {
    metadata: AuthorizationMetadata,
    client_secret: Option<String>,
    redirect_uri: String,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(flatten)]
    registration: Registration,
    credentials: StoredCredentials,
}

impl Saved {
    async fn read(file: PathBuf) -> Option<Self> {
        blocking(move || serde_json::from_slice(&fs::read(file).ok()?).ok()).await
    }
}

struct Tokens {
    file: PathBuf,
    registration: Registration,
    turn: Arc<tokio::sync::Mutex<()>>,
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(Saved::read(self.file.clone()).await.map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let (file, saved) = (self.file.clone(), Saved { registration: self.registration.clone(), credentials });
        let write = move || files::write_private(&file, &serde_json::to_vec(&saved)?);
        blocking(write).await.map_err(|error| AuthError::CredentialStoreError(error.to_string()))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        let _ = tokio::fs::remove_file(&self.file).await;
        Ok(())
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.turn.clone().lock_owned().await)))
    }
}

/// For a server that nobody has logged in to, which is spared a second pool and its certificates.
struct NoLogin;

impl OAuthHttpClient for NoLogin {
    fn execute(&self, _: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async { Err(AuthError::AuthorizationRequired.into()) })
    }
}

fn problem(server: &McpServerHandle, error: &AuthError) -> Problem {
    let hint = match error {
        AuthError::RegistrationFailed(_) => {
            "If it takes only known clients, give it `oauth = { client_id = \"…\" }`. If it takes a fixed token, give it an Authorization header."
        }
        _ => "Run the login again. `rx mcp logs` may say more.",
    };
    Problem::new(
        Code::Config,
        server.record.diary.clean(format!("cannot log in to {}: {error}", server.source())),
        hint,
    )
}

impl Logins {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, turns: Mutex::default(), pending: Mutex::default() }
    }

    /// Two names for one address may be two accounts.
    fn file(&self, server: &McpServerHandle) -> PathBuf {
        self.folder.join(format!("{}.json", content_id(format!("{}\n{}", server.name(), server.config.url).as_bytes())))
    }

    fn tokens(&self, server: &McpServerHandle, registration: Registration) -> Tokens {
        let file = self.file(server);
        Tokens { turn: lock(&self.turns).entry(file.clone()).or_default().clone(), file, registration }
    }

    /// A client that sends the server's token, if there is one, and refreshes it.
    pub async fn authorised(
        &self,
        server: &McpServerHandle,
        url: &Url,
        http: reqwest::Client,
    ) -> Result<AuthClient<reqwest::Client>, PeerError> {
        let manager = async {
            if server.config.oauth.client_credentials {
                // rmcp's future for this grant cannot move between threads.
                let (url, oauth, runtime) =
                    (url.clone(), server.config.oauth.clone(), tokio::runtime::Handle::current());
                return blocking(move || runtime.block_on(as_the_client(&url, &oauth))).await;
            }
            let Some(Saved { registration, credentials }) = Saved::read(self.file(server)).await else {
                return AuthorizationManager::new_with_oauth_http_client(url.clone(), Arc::new(NoLogin)).await;
            };
            let mut manager = AuthorizationManager::new_allowing_private_addresses(url.clone()).await?;
            let mut client = OAuthClientConfig::new(credentials.client_id, &registration.redirect_uri);
            client.client_secret = server.config.oauth.client_secret.clone().or(registration.client_secret.clone());
            manager.set_metadata(registration.metadata.clone());
            manager.set_credential_store(self.tokens(server, registration));
            manager.configure_client(client).map(|()| manager)
        };
        let manager =
            manager.await.map_err(|error| PeerError::failed(format!("could not be logged in to: {error}")))?;
        Ok(AuthClient::new(http, manager))
    }

    pub async fn begin(&self, server: &McpServerHandle, redirect_uri: String) -> Result<Login, Problem> {
        let oauth = &server.config.oauth;
        if server.config.transport() == Transport::Stdio {
            let hint = "A command gets its secrets from `env` in its config.";
            return Err(Problem::new(
                Code::InvalidParams,
                format!("{} has no URL to log in at", server.source()),
                hint,
            ));
        }
        if let Some(port) = oauth.callback_port.filter(|port| !redirect_uri.contains(&format!(":{port}/"))) {
            return Ok(Login::UsePort { port });
        }
        // Only a refused request says where to log in, and for what.
        let refusal = match server.trouble().filter(|trouble| matches!(trouble.kind, PeerErrorKind::Login(_))) {
            Some(trouble) => Some(trouble),
            None => server.connect().await.err(),
        };
        let challenge = match refusal {
            Some(PeerError { kind: PeerErrorKind::Login(challenge), .. }) if !oauth.client_credentials => challenge,
            Some(trouble) => return Err(Problem { code: Code::Config, ..server.explain(&trouble) }),
            None if oauth.client_credentials => return Ok(Login::Done),
            None => None,
        };
        let session = self.start(server, redirect_uri, challenge).await.map_err(|error| problem(server, &error))?;
        let Some(session) = session else { return Ok(Login::Done) };
        let url = session.get_authorization_url().to_owned();
        lock(&self.pending).insert(self.file(server), Arc::new(session));
        Ok(Login::Open { url })
    }

    /// `None` if the server has no login.
    async fn start(
        &self,
        server: &McpServerHandle,
        redirect_uri: String,
        challenge: Option<String>,
    ) -> Result<Option<AuthorizationSession>, AuthError> {
        let oauth = &server.config.oauth;
        let mut manager = AuthorizationManager::new_allowing_private_addresses(server.config.url.trim()).await?;
        let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
        if found.source == AuthorizationMetadataSource::LegacyEndpointFallback && server.trouble().is_none() {
            return Ok(None);
        }
        manager.set_metadata(found.metadata.clone());
        let mut scopes =
            if oauth.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { oauth.scopes.clone() };
        // A login for more must not lose what the last one allowed.
        if challenge.is_some_and(|challenge| challenge.contains("insufficient_scope")) {
            let granted = Saved::read(self.file(server)).await.map(|saved| saved.credentials.granted_scopes);
            for scope in granted.into_iter().flatten().chain(manager.select_initial_scopes(&[]).await) {
                scopes.extend((!scopes.contains(&scope)).then_some(scope));
            }
        }
        let mut request =
            AuthorizationRequest::new(&redirect_uri).with_initial_scope_selection().with_scopes(scopes.clone());
        let takes_urls =
            found.metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
        let mut client_secret = None;
        match (&oauth.client_id, oauth.client_metadata_url.as_ref().filter(|_| takes_urls)) {
            (Some(id), _) => {
                (request.client_id, request.client_secret) = (Some(id.clone()), oauth.client_secret.clone())
            }
            (None, Some(url)) => request = request.with_client_metadata_url(url),
            // The session could register too, but would keep the secret to itself, and a refresh needs that.
            (None, None) => {
                let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client("reasonixd", &redirect_uri, &scopes).await?;
                client_secret.clone_from(&client.client_secret);
                (request.client_id, request.client_secret) = (Some(client.client_id), client.client_secret);
            }
        }
        manager.set_credential_store(
            self.tokens(server, Registration { metadata: found.metadata, client_secret, redirect_uri }),
        );
        AuthorizationSession::new(manager, request).await.map(Some).map_err(|(_, error)| error)
    }

    pub async fn end(&self, server: &McpServerHandle, callback_url: &str) -> Result<(), Problem> {
        let session = lock(&self.pending).get(&self.file(server)).cloned().ok_or_else(|| {
            Problem::new(
                Code::WrongState,
                format!("no login to {} is under way", server.source()),
                "Run the login again.",
            )
        })?;
        let said = |key: &str| {
            Url::parse(callback_url)
                .ok()?
                .query_pairs()
                .find(|(name, _)| name == key)
                .map(|(_, text)| text.into_owned())
        };
        if let Some(why) = said("error") {
            return Err(problem(server, &AuthError::AuthorizationFailed(said("error_description").unwrap_or(why))));
        }
        session.handle_callback_url(callback_url).await.map_err(|error| problem(server, &error))?;
        lock(&self.pending).remove(&self.file(server));
        Ok(())
    }

    pub fn forget(&self, server: &McpServerHandle) -> bool {
        fs::remove_file(self.file(server)).is_ok()
    }
}

/// The client-credentials grant. Its token lasts as long as the connection, and is not stored.
async fn as_the_client(url: &Url, oauth: &OAuthConfig) -> Result<AuthorizationManager, AuthError> {
    let wrong = |why: &str| AuthError::ClientCredentialsError(why.into());
    let client_id = oauth.client_id.clone().ok_or(wrong("`oauth` has no `client_id`"))?;
    let (scopes, resource) = (oauth.scopes.clone(), Some(url.to_string()));
    let grant = match (oauth.private_key.clone(), oauth.client_secret.clone()) {
        (Some(key), _) => {
            let signing_algorithm = match oauth.algorithm.as_deref().unwrap_or("RS256") {
                "RS256" => JwtSigningAlgorithm::RS256,
                "RS384" => JwtSigningAlgorithm::RS384,
                "RS512" => JwtSigningAlgorithm::RS512,
                "ES256" => JwtSigningAlgorithm::ES256,
                "ES384" => JwtSigningAlgorithm::ES384,
                _ => return Err(wrong("`algorithm` is not RS256, RS384, RS512, ES256 or ES384")),
            };
            ClientCredentialsConfig::PrivateKeyJwt {
                client_id,
                signing_key: key.into(),
                signing_algorithm,
                token_endpoint_audience: None,
                scopes,
                resource,
            }
        }
        (None, Some(client_secret)) => {
            ClientCredentialsConfig::ClientSecret { client_id, client_secret, scopes, resource }
        }
        (None, None) => return Err(wrong("`oauth` has no `client_secret` and no `private_key`")),
    };
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url.clone()).await?;
    manager.set_metadata(manager.resolve_metadata().await?.metadata);
    manager.validate_client_credentials_metadata(&grant)?;
    manager.configure_client_credentials(&grant)?;
    manager.exchange_client_credentials(&grant).await.map(|_| manager)
}
