//! Logins to servers, and their tokens on disk. rmcp speaks the protocol.

use std::{
    collections::HashMap,
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use reasonix_base::{blocking, content_id, files, lock};
use reasonix_config::OAuthConfig;
use reasonix_proto::{Code, Problem, peer::Login};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationMetadata, AuthorizationMetadataSource,
    AuthorizationRequest, AuthorizationSession, ClientCredentialsConfig, CredentialRefreshGuard, CredentialStore,
    JwtSigningAlgorithm, OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
    StoredCredentials,
};
use serde::{Deserialize, Serialize};

use super::setup::McpServerSetup;
use crate::error::PeerError;

/// The saved logins, with one file for each.
pub(super) struct Logins {
    folder: PathBuf,
    /// A lock for each login's file. A refresh token may be good for one use, so copies of a server take turns to
    /// refresh.
    refresh_locks: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
    /// The logins that wait for a person's browser, by their file.
    pending: Mutex<HashMap<PathBuf, Arc<AuthorizationSession>>>,
}

/// Who we are to the authorization server. Tokens go only to the server that gave them, whatever is published later.
#[derive(Clone, Serialize, Deserialize)]
struct Registration {
    metadata: AuthorizationMetadata,
    client_secret: Option<String>,
    redirect_uri: String,
}

/// What a login's file holds.
#[derive(Serialize, Deserialize)]
struct SavedLogin {
    #[serde(flatten)]
    registration: Registration,
    credentials: StoredCredentials,
}

impl SavedLogin {
    async fn read(file: PathBuf) -> Option<Self> {
        blocking(move || serde_json::from_slice(&fs::read(file).ok()?).ok()).await
    }
}

/// Lets rmcp load and save the tokens of one login.
struct TokenStore {
    file: PathBuf,
    registration: Registration,
    refresh_lock: Arc<tokio::sync::Mutex<()>>,
}

#[async_trait::async_trait]
impl CredentialStore for TokenStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(SavedLogin::read(self.file.clone()).await.map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let file = self.file.clone();
        let saved = SavedLogin { registration: self.registration.clone(), credentials };
        let write = move || files::write_private(&file, &serde_json::to_vec(&saved)?);
        blocking(write).await.map_err(|error| AuthError::CredentialStoreError(error.to_string()))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        let _ = tokio::fs::remove_file(&self.file).await;
        Ok(())
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.refresh_lock.clone().lock_owned().await)))
    }
}

/// Stands in for rmcp's own HTTP client where nobody has logged in, which saves a second pool and its certificates.
struct NoLoginClient;

impl OAuthHttpClient for NoLoginClient {
    fn execute(&self, _: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async { Err(AuthError::AuthorizationRequired.into()) })
    }
}

/// Whether a server's challenge says that the login is good, but allows too little.
pub(super) fn asks_for_more_scopes(challenge: Option<&str>) -> bool {
    challenge.is_some_and(|challenge| challenge.contains("insufficient_scope"))
}

fn login_problem(server: &McpServerSetup, error: &AuthError) -> Problem {
    let hint = match error {
        AuthError::RegistrationFailed(_) => {
            "If it takes only known clients, give it `oauth = { client_id = \"…\" }`. If it takes a fixed token, give it an Authorization header."
        }
        _ => "Run the login again. `rx mcp logs` may say more.",
    };
    Problem::new(Code::Config, server.log().redact(format!("cannot log in to {}: {error}", server.source())), hint)
}

impl Logins {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, refresh_locks: Mutex::default(), pending: Mutex::default() }
    }

    /// The file of a server's login. It depends on the name too, since two names for one address may be two accounts.
    fn file(&self, server: &McpServerSetup) -> PathBuf {
        self.folder
            .join(format!("{}.json", content_id(format!("{}\n{}", server.config.name, server.config.url).as_bytes())))
    }

    fn token_store(&self, server: &McpServerSetup, registration: Registration) -> TokenStore {
        let file = self.file(server);
        TokenStore {
            refresh_lock: lock(&self.refresh_locks).entry(file.clone()).or_default().clone(),
            file,
            registration,
        }
    }

    /// A client that sends the server's token, if there is one, and refreshes it.
    pub(super) async fn authorised_client(
        &self,
        server: &McpServerSetup,
        url: &Url,
        http: reqwest::Client,
    ) -> Result<AuthClient<reqwest::Client>, PeerError> {
        let manager = async {
            if server.config.oauth.client_credentials {
                // rmcp's future for this grant cannot move between threads.
                let (url, oauth) = (url.clone(), server.config.oauth.clone());
                let runtime = tokio::runtime::Handle::current();
                return blocking(move || runtime.block_on(grant_client_credentials(&url, &oauth))).await;
            }
            let Some(SavedLogin { registration, credentials }) = SavedLogin::read(self.file(server)).await else {
                return AuthorizationManager::new_with_oauth_http_client(url.clone(), Arc::new(NoLoginClient)).await;
            };
            let mut manager = AuthorizationManager::new_allowing_private_addresses(url.clone()).await?;
            let mut client = OAuthClientConfig::new(credentials.client_id, &registration.redirect_uri);
            client.client_secret = server.config.oauth.client_secret.clone().or(registration.client_secret.clone());
            manager.set_metadata(registration.metadata.clone());
            manager.set_credential_store(self.token_store(server, registration));
            manager.configure_client(client).map(|()| manager)
        };
        let manager =
            manager.await.map_err(|error| PeerError::failed(format!("could not be logged in to: {error}")))?;
        Ok(AuthClient::new(http, manager))
    }

    /// Begins a login that a person ends in a browser. `challenge` is from the request that the server refused.
    pub(super) async fn begin(
        &self,
        server: &McpServerSetup,
        redirect_uri: String,
        challenge: Option<String>,
    ) -> Result<Login, Problem> {
        let session =
            self.start_session(server, redirect_uri, challenge).await.map_err(|error| login_problem(server, &error))?;
        let Some(session) = session else { return Ok(Login::Done) };
        let url = session.get_authorization_url().to_owned();
        lock(&self.pending).insert(self.file(server), Arc::new(session));
        Ok(Login::Open { url })
    }

    /// Gives `None` if the server needs no login.
    async fn start_session(
        &self,
        server: &McpServerSetup,
        redirect_uri: String,
        challenge: Option<String>,
    ) -> Result<Option<AuthorizationSession>, AuthError> {
        let oauth = &server.config.oauth;
        let mut manager = AuthorizationManager::new_allowing_private_addresses(server.config.url.trim()).await?;
        let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
        if found.source == AuthorizationMetadataSource::LegacyEndpointFallback && server.last_error().is_none() {
            return Ok(None);
        }
        manager.set_metadata(found.metadata.clone());
        let mut scopes =
            if oauth.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { oauth.scopes.clone() };
        // A login for more scopes must not lose what the last one allowed.
        if asks_for_more_scopes(challenge.as_deref()) {
            let granted = SavedLogin::read(self.file(server)).await.map(|saved| saved.credentials.granted_scopes);
            for scope in granted.into_iter().flatten().chain(manager.select_initial_scopes(&[]).await) {
                if !scopes.contains(&scope) {
                    scopes.push(scope);
                }
            }
        }
        let mut request =
            AuthorizationRequest::new(&redirect_uri).with_initial_scope_selection().with_scopes(scopes.clone());
        let takes_urls =
            found.metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
        let mut client_secret = None;
        match (&oauth.client_id, &oauth.client_metadata_url) {
            (Some(id), _) => {
                request.client_id = Some(id.clone());
                request.client_secret.clone_from(&oauth.client_secret);
            }
            (None, Some(url)) if takes_urls => request = request.with_client_metadata_url(url),
            // rmcp's session could register the client too, but it would not give us the secret, which a refresh needs.
            (None, _) => {
                let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client("reasonixd", &redirect_uri, &scopes).await?;
                client_secret.clone_from(&client.client_secret);
                request.client_id = Some(client.client_id);
                request.client_secret = client.client_secret;
            }
        }
        manager.set_credential_store(
            self.token_store(server, Registration { metadata: found.metadata, client_secret, redirect_uri }),
        );
        AuthorizationSession::new(manager, request).await.map(Some).map_err(|(_, error)| error)
    }

    /// Trades the code in `callback_url` for tokens, and saves them.
    pub(super) async fn end(&self, server: &McpServerSetup, callback_url: &str) -> Result<(), Problem> {
        let session = lock(&self.pending).get(&self.file(server)).cloned().ok_or_else(|| {
            Problem::new(
                Code::WrongState,
                format!("no login to {} is under way", server.source()),
                "Run the login again.",
            )
        })?;
        let parameter = |key: &str| {
            Url::parse(callback_url)
                .ok()?
                .query_pairs()
                .find(|(name, _)| name == key)
                .map(|(_, text)| text.into_owned())
        };
        if let Some(why) = parameter("error") {
            return Err(login_problem(
                server,
                &AuthError::AuthorizationFailed(parameter("error_description").unwrap_or(why)),
            ));
        }
        session.handle_callback_url(callback_url).await.map_err(|error| login_problem(server, &error))?;
        lock(&self.pending).remove(&self.file(server));
        Ok(())
    }

    /// Deletes a server's tokens, and says whether it had any.
    pub(super) fn forget(&self, server: &McpServerSetup) -> bool {
        fs::remove_file(self.file(server)).is_ok()
    }
}

/// The client-credentials grant. Its token lasts as long as the connection, and is not stored.
async fn grant_client_credentials(url: &Url, oauth: &OAuthConfig) -> Result<AuthorizationManager, AuthError> {
    let wrong = |why: &str| AuthError::ClientCredentialsError(why.into());
    let client_id = oauth.client_id.clone().ok_or(wrong("`oauth` has no `client_id`"))?;
    let scopes = oauth.scopes.clone();
    let resource = Some(url.to_string());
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
