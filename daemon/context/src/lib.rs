//! What a model is told besides the conversation: instructions, memory, skills, profiles, and a look at its surroundings.

pub mod environment;
pub mod front_matter;
pub mod instructions;
pub mod memory;
pub mod profiles;
pub mod shelves;
pub mod skills;
