//! The settings that bear on placement.

use clap::Args;
use flotilla_api::binding::Binding;
use flotilla_runtime::{Gate, Settings, StartError, flag::GoBool};

const DEFAULT_SCHEDULER: &str = "default-scheduler";

/// The flags that [`Options`] are made from.
#[derive(Clone, Debug, Args)]
pub struct PlacementFlags {
    /// The scheduler serves the bindings that name it so
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SCHEDULER)]
    scheduler_name: String,
    /// Keep a workload on clusters that are given no replicas
    #[arg(long, default_value = "false", go_bool())]
    enable_empty_workload_propagation: bool,
}

/// The flags and gates that bear on placement.
#[derive(Clone, Debug)]
pub struct Options {
    /// `--scheduler-name`
    pub scheduler_name: String,
    /// `--enable-empty-workload-propagation`
    pub propagate_empty_workloads: bool,
    /// Gate `WorkloadAffinity`
    pub workload_affinity: bool,
    /// Gate `CustomizedClusterResourceModeling`
    pub resource_models: bool,
}

impl Options {
    /// Reads the gates and the [`PlacementFlags`], which some controller of `settings` must have added.
    pub fn read(settings: &Settings) -> Result<Self, StartError> {
        let flags: PlacementFlags = settings.flags()?;
        Ok(Self {
            scheduler_name: flags.scheduler_name,
            propagate_empty_workloads: flags.enable_empty_workload_propagation,
            workload_affinity: settings.enabled(Gate::WorkloadAffinity),
            resource_models: settings.enabled(Gate::CustomizedClusterResourceModeling),
        })
    }

    /// Whether `binding` names the scheduler that has these options.
    pub fn serves(&self, binding: &Binding) -> bool {
        match binding.spec.scheduler_name.as_str() {
            "" => self.scheduler_name == DEFAULT_SCHEDULER,
            name => self.scheduler_name == name,
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            scheduler_name: DEFAULT_SCHEDULER.into(),
            propagate_empty_workloads: false,
            workload_affinity: false,
            resource_models: true,
        }
    }
}
