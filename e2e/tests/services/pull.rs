//! The provider is a Pull member, so its agent collects.

use flotilla_e2e::AGENT_USER;

use crate::*;

static PULL_WORLD: Shared<World> = Shared::new(|| start(true));

#[test]
fn an_agent_collects_for_both_ways_within_its_rights() -> Result<()> {
    PULL_WORLD.exclusive(|world, ns| {
        let (provider, consumer) = (&world.members[0], &world.members[1]);
        world.agent()?.restart(&[GATE])?;
        let mark = world.hub.mark();
        provide(provider, ns, &["10.1.0.1"])?;
        export_and_import(world, ns)?;
        share(world, ns)?;
        let arrival =
            |wanted| ["web", "derived-web"].iter().try_for_each(|it| wait_addresses(consumer, ns, it, wanted));
        arrival(&["10.1.0.1"])?;
        provider.patch(SLICE, ns, "web-1", endpoints(&["10.1.0.2"]))?;
        arrival(&["10.1.0.2"])?;

        provider.delete(SLICE, ns, "web-1")?;
        arrival(&[])?;
        until_eq("the collected Work gone", || Ok(world.works_of(SLICE, ns, "web-1")?.len()), 0)?;
        let is_refused = |request: &flotilla_e2e::Request| request.user == AGENT_USER && request.code == 403;
        ensure!(!mark.requests()?.iter().any(|request| is_refused(request) && request.resource != "clusters"));
        Ok(())
    })
}
