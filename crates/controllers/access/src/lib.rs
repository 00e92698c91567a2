//! `unifiedAuth`: lets Karmada's cluster proxy act on members as the users who may use it.
//!
//! `agentcsrapproving`: approves the certificate requests of Pull members' agents.

mod agent_csr;
mod unified_auth;

pub use agent_csr::{
    AGENT_CSR_APPROVING, CSR, agent_requests,
    plan::{AgentRequest, pending as pending_agent_request},
};
pub use unified_auth::{SYNC_FAILED, UNIFIED_AUTH, plan::IMPERSONATION};
