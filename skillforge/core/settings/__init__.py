"""Every configuration key, in one module for each area of the product."""

from skillforge.core.settings import library, model, observe, stalls

SETTINGS = {setting.key: setting for area in (library, observe, model, stalls) for setting in area.SETTINGS}
