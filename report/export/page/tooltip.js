// The box that describes a frame.
/* global byId */
/* exported hideTooltip, showTooltip */

const TOOLTIP_GAP_PX = 14;
const TOOLTIP_MARGIN_PX = 6;

// It goes below the point if there is room, and otherwise above it.
function showTooltip(x, y, ...children) {
    const tooltip = byId("tooltip");
    tooltip.replaceChildren(...children);
    tooltip.hidden = false;
    const {clientWidth, clientHeight} = document.documentElement;
    const {offsetWidth: width, offsetHeight: height} = tooltip;
    const fitsBelow = y + TOOLTIP_GAP_PX + height + TOOLTIP_MARGIN_PX <= clientHeight;
    const within = (start, size, room) => `${Math.max(0, Math.min(start, room - size - TOOLTIP_MARGIN_PX))}px`;
    tooltip.style.left = within(x + TOOLTIP_GAP_PX, width, clientWidth);
    tooltip.style.top = within(fitsBelow ? y + TOOLTIP_GAP_PX : y - TOOLTIP_GAP_PX - height, height, clientHeight);
}

function hideTooltip() {
    byId("tooltip").hidden = true;
}
