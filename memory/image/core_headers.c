#include "memory/image/core_headers.h"

#include "base/file.h"
#include "base/text.h"
#include "memory/image/image.h"
#include "proc/root.h"

#include <elf.h>
#include <unistd.h>

#define MAX_AUXV_BYTES 4096

static void pad_to(buffer *out, size_t unit) {
    buffer_add_repeated(out, '\0', -out->size % unit);
}

static void add_note(buffer *out, uint32_t type, const void *bytes, size_t size) {
    buffer_add_u32(out, sizeof "CORE");
    buffer_add_u32(out, (uint32_t)size);
    buffer_add_u32(out, type);
    buffer_add(out, "CORE", sizeof "CORE");
    pad_to(out, 4);
    buffer_add(out, bytes, size);
    pad_to(out, 4);
}

static void add_process_notes(buffer *out, const process *target) {
    struct elf_prpsinfo info = {.pr_sname = 'R', .pr_pid = target->inner_pid};
    fields_read_at(target->folder, "comm", info.pr_fname, sizeof info.pr_fname);
    info.pr_fname[strcspn(info.pr_fname, "\n")] = '\0';
    text_copy(info.pr_psargs, sizeof info.pr_psargs, info.pr_fname);
    add_note(out, NT_PRPSINFO, &info, sizeof info);
    buffer auxv = {0};
    file_read_at(target->folder, "auxv", MAX_AUXV_BYTES, &auxv);
    add_note(out, NT_AUXV, buffer_text(&auxv), auxv.size);
    buffer_free(&auxv);
}

static void add_files_note(buffer *out, const process *target, const maps_list *maps,
                           uint64_t page_size) {
    buffer note = {0};
    buffer paths = {0};
    uint64_t count = 0;
    buffer_add_u64(&note, count);
    buffer_add_u64(&note, page_size);
    for (const maps_entry *entry = maps->items; entry < maps->items + maps->count; entry++) {
        if (entry->name[0] != '/' || text_starts_with(entry->name, "/memfd:"))
            continue;
        const char *path = root_inner_path(target, entry->name);
        buffer_add_u64(&note, entry->start);
        buffer_add_u64(&note, entry->end);
        buffer_add_u64(&note, entry->offset / page_size);
        buffer_add(&paths, path, strlen(path) + 1);
        count++;
    }
    memcpy(note.data, &count, sizeof count);
    buffer_add(&note, buffer_text(&paths), paths.size);
    add_note(out, NT_FILE, note.data, note.size);
    buffer_free(&note);
    buffer_free(&paths);
}

static void add_segment(buffer *out, const core_part *part, uint64_t first_offset,
                        uint64_t page_size) {
    Elf64_Phdr segment = {.p_type = PT_LOAD,
                          .p_flags = PF_R | (part->mapping->is_writable ? PF_W : 0U) |
                                     (part->mapping->is_executable ? PF_X : 0U),
                          .p_offset = first_offset + part->offset,
                          .p_vaddr = part->address,
                          .p_filesz = part->size,
                          .p_memsz = part->size,
                          .p_align = page_size};
    buffer_add(out, &segment, sizeof segment);
}

buffer core_headers_make(const process *target, const core_plan *plan,
                         const stopped_threads *threads) {
    static const uint16_t machines[] = {[MACHINE_X64] = EM_X86_64, [MACHINE_ARM64] = EM_AARCH64};
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    buffer notes = {0};
    add_process_notes(&notes, target);
    add_files_note(&notes, target, &plan->maps, page_size);
    for (size_t i = 0; i < threads->count; i++) {
        struct elf_prstatus status = {.pr_pid = threads->items[i].inner_id
                                                    ? threads->items[i].inner_id
                                                    : threads->items[i].id};
        memcpy(status.pr_reg, threads->items[i].registers, sizeof status.pr_reg);
        add_note(&notes, NT_PRSTATUS, &status, sizeof status);
    }
    size_t count = plan->segments.count + 1;
    /* A count too large for its field goes in a section header. */
    bool is_many = count >= PN_XNUM;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = machines[IMAGE_OWN_MACHINE],
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header + (is_many ? sizeof(Elf64_Shdr) : 0),
        .e_shoff = is_many ? sizeof header : 0,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = is_many ? PN_XNUM : (uint16_t)count,
        .e_shentsize = is_many ? sizeof(Elf64_Shdr) : 0,
        .e_shnum = is_many};
    Elf64_Phdr of_notes = {.p_type = PT_NOTE,
                           .p_offset = header.e_phoff + count * sizeof of_notes,
                           .p_filesz = notes.size,
                           .p_align = 4};
    uint64_t end = of_notes.p_offset + notes.size;
    buffer out = {0};
    buffer_add(&out, &header, sizeof header);
    buffer_add(&out, &(Elf64_Shdr){.sh_size = 1, .sh_info = (uint32_t)count},
               is_many ? sizeof(Elf64_Shdr) : 0);
    buffer_add(&out, &of_notes, sizeof of_notes);
    for (size_t i = 0; i < plan->segments.count; i++)
        add_segment(&out, &plan->segments.items[i], end + -end % page_size, page_size);
    buffer_add(&out, notes.data, notes.size);
    pad_to(&out, page_size);
    buffer_free(&notes);
    return out;
}
