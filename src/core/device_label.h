/*
 * Metrics name only so many devices, since each register of a fleet may be a device of its own.
 * The rest are counted together, under a name that no device can have.
 */
#pragma once

enum { NAMED_DEVICES_MAX = 100 };

#define OTHER_DEVICES "(other)"
