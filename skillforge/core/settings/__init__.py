"""Every configuration key, in one module for each area of the product."""

from skillforge.core.settings import hosts, library, model, observe, reflection, schedule, stalls, sync, tidy

SETTINGS = {
    setting.key: setting
    for setting in (
        *library.SETTINGS,
        *hosts.SETTINGS,
        *observe.SETTINGS,
        *model.SETTINGS,
        *reflection.SETTINGS,
        *schedule.SETTINGS,
        *stalls.SETTINGS,
        *sync.SETTINGS,
        *tidy.SETTINGS,
    )
}
