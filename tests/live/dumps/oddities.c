#include "dumps/oddities.h"

app oddities_start(int runtime, const char *const *environment) {
    return app_start(
        (app_options){.name = "Oddities", .runtime = runtime, .environment = environment});
}

void check_oddities(const json_t *report) {
    const char *const *hundreds =
        WORDS("ByStatic", "ByGenericStatic", "ByStructStatic", "ByThreadStatic",
              "ByGenericThreadStatic", "ByHandle", "ByDependent", "ByStack", "ByPluginStatic",
              "AwaitsFinalizer", "InStructArray", "InGrid");
    const char *const *singles =
        WORDS("ByInteriorPointer", "Emitted", "Plugin", "Outer<int>.Inner<List<string>>", "int*[]",
              "int[][,]", "(int, string)?[]", "Guid[*]", "object[,]");
    const char *const *dead = WORDS("Garbage", "ByWeakHandle", "ByDeadDependent", "Free");
    for (size_t i = 0; hundreds[i]; i++)
        CHECK_MSG(count_named(report, hundreds[i]) == 100, "%.0f of %s",
                  count_named(report, hundreds[i]), hundreds[i]);
    for (size_t i = 0; singles[i]; i++)
        CHECK_MSG(count_named(report, singles[i]) == 1, "%.0f of %s",
                  count_named(report, singles[i]), singles[i]);
    for (size_t i = 0; dead[i]; i++)
        CHECK_MSG(!json_array_size(json_where(json_object_get(report, "types"), "name", dead[i])),
                  "%s is listed", dead[i]);
}
