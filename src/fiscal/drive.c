#include "fiscal/drive.h"

const char *drive_warning_name(enum drive_warning warning)
{
    switch (warning) {
    case WARNING_REPLACE_NOW:
        return "replace_now";
    case WARNING_REPLACE_SOON:
        return "replace_soon";
    case WARNING_MEMORY:
        return "memory_full";
    case WARNING_OFD_OVERDUE:
        return "ofd_overdue";
    case WARNING_CRITICAL:
        return "critical_error";
    }
    UNREACHABLE();
}

const char *drive_format_name(enum format format)
{
    return format == FORMAT_12 ? "1.2" : "1.05";
}
