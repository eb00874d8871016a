/* Runs each selected scenario in each pairing that it allows. */
#include "runner.h"

#include <getopt.h>

static const char usage[] =
    "usage: scenarios --stock LIBRARY [--ours LIBRARY] [OPTION...] [NAME...]\n"
    "Runs the scenarios whose name or file contains a NAME, or all of them.\n"
    "  --pairing SERVER-CLIENT  only this pairing, such as stock-ours; may be repeated\n"
    "  --light                  leave out the scenarios that are heavy or leak on purpose\n"
    "  --malloc                 the default allocator instead of the counting callbacks\n"
    "  --seed N                 seed of the simulated network (1)\n"
    "  --jobs N                 runs at once (2)\n"
    "  --verbose                a line for each run, and why stock fails where it must\n";

static const struct {
    const char *name;
    unsigned our_ends;
} pairings[] = {
    {"stock-stock", 0},
    {"ours-stock", OUR_SERVER},
    {"stock-ours", OUR_CLIENT},
    {"ours-ours", OUR_ENDS},
};

static struct {
    const char *stock_path;
    const char *our_path;
    /* A bit for each entry of `pairings`; none for all. */
    unsigned pairings;
    bool light;
    bool default_allocator;
    bool verbose;
    unsigned long seed;
    unsigned long jobs;
    /* Set when the program has started itself for one run. */
    const char *single_run;
    char **names;
} options = {.seed = 1, .jobs = 2};

static Library stock_library;
static Library our_library;
const Library *stock = &stock_library;

static Scenario *scenarios;
static size_t scenario_count;
static unsigned passed;
static unsigned failed;

char run_label[200];
bool failure_is_quiet;

/* Keeps the list sorted, since the order of constructors differs between linkers. */
void register_scenario(Scenario *scenario) {
    Scenario **place = &scenarios;
    while (*place != NULL && strcmp((*place)->name, scenario->name) < 0) {
        place = &(*place)->next;
    }
    scenario->next = *place;
    *place = scenario;
    scenario_count++;
}

static _Noreturn void refuse(const char *problem, const char *argument) {
    fprintf(stderr, "%s%s\n%s", problem, argument, usage);
    exit(2);
}

static unsigned pairing_bit(const char *name) {
    for (size_t i = 0; i < COUNT(pairings); i++) {
        if (strcmp(pairings[i].name, name) == 0) {
            return 1u << i;
        }
    }
    refuse("no such pairing: ", name);
}

static unsigned long positive_number(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*end != '\0' || number <= 0) {
        refuse("not a positive number: ", text);
    }
    return (unsigned long)number;
}

static void parse_options(int count, char **arguments) {
    static const struct option known[] = {
        {"stock", required_argument, NULL, 's'},   {"ours", required_argument, NULL, 'o'},
        {"pairing", required_argument, NULL, 'p'}, {"light", no_argument, NULL, 'l'},
        {"seed", required_argument, NULL, 'e'},    {"jobs", required_argument, NULL, 'j'},
        {"verbose", no_argument, NULL, 'v'},       {"run", required_argument, NULL, 'r'},
        {"malloc", no_argument, NULL, 'm'},        {NULL, 0, NULL, 0},
    };
    int option;
    while ((option = getopt_long(count, arguments, "", known, NULL)) != -1) {
        switch (option) {
        case 's':
            options.stock_path = optarg;
            break;
        case 'o':
            options.our_path = optarg;
            break;
        case 'p':
            options.pairings |= pairing_bit(optarg);
            break;
        case 'l':
            options.light = true;
            break;
        case 'm':
            options.default_allocator = true;
            break;
        case 'e':
            options.seed = positive_number(optarg);
            break;
        case 'j':
            options.jobs = positive_number(optarg);
            break;
        case 'v':
            options.verbose = true;
            break;
        case 'r':
            options.single_run = optarg;
            break;
        default:
            refuse("", "");
        }
    }
    if (options.stock_path == NULL) {
        refuse("--stock is missing", "");
    }
    options.names = arguments + optind;
}

static bool is_selected(const Scenario *scenario) {
    unsigned unwanted = network_is_simulated ? LOOPBACK : SIMULATED;
    if (options.light) {
        unwanted |= HEAVY | LEAKS;
    }
    bool named = options.names[0] == NULL;
    for (char **name = options.names; *name != NULL; name++) {
        named |= strstr(scenario->name, *name) != NULL || strstr(scenario->file, *name) != NULL;
    }
    return named && !(scenario->traits & unwanted);
}

/* Fills in `run`, and says whether the scenario runs in this pairing. */
static bool plan(Run *run, const Scenario *scenario, size_t pairing) {
    unsigned ends = pairings[pairing].our_ends;
    unsigned traits = scenario->traits;
    bool stock_fails = (traits & STOCK_FAILS) || ((traits & OLD_STOCK_FAILS) && stock->is_old);
    *run = (Run){
        .scenario = scenario,
        .pairing = pairings[pairing].name,
        .server = ends & OUR_SERVER ? &our_library : stock,
        .client = ends & OUR_CLIENT ? &our_library : stock,
        .must_fail = ends == 0 && stock_fails,
    };
    bool wanted = options.pairings == 0 || (options.pairings & 1u << pairing);
    bool possible = ends == 0 || options.our_path != NULL;
    bool useful = !(traits & ONE_LIBRARY) || run->server == run->client;
    bool allowed = (traits & OUR_ENDS & ~ends) == 0 || run->must_fail;
    return wanted && possible && useful && allowed;
}

static void for_each_library(void (*action)(const Library *)) {
    action(stock);
    if (options.our_path != NULL) {
        action(&our_library);
    }
}

static void initialize_plainly(const Library *library) {
    CHECK_EQUAL(library->initialize(), 0);
}

static void check_heap_is_empty(const Library *library) {
    during("the leak check of %s", library->is_ours ? "ours" : "stock");
    CHECK_EQUAL(heap_of(library)->blocks, 0);
    library->deinitialize();
}

void perform(const Run *run) {
    unsigned traits = run->scenario->traits;
    snprintf(run_label, sizeof run_label, "%s [%s]", run->scenario->name, run->pairing);
    server.enet = run->server;
    client.enet = run->client;
    start_network(options.seed);
    if (!(traits & UNINITIALIZED)) {
        bool plainly = options.default_allocator && !(traits & CALLBACKS);
        for_each_library(plainly ? initialize_plainly : initialize_with_heap);
        check_identity(server.enet);
        check_identity(client.enet);
    }
    failure_is_quiet = run->must_fail && !options.verbose;
    run->scenario->run();
    if (traits & LEAKS) {
        _Exit(0);
    }
    close_all();
    for_each_library(check_heap_is_empty);
    stop_network();
    exit(0);
}

void conclude(const Run *run, int status) {
    const char *name = run->scenario->name;
    if (status == (run->must_fail ? CHECK_FAILED : 0)) {
        passed++;
        if (options.verbose) {
            printf("ok %s [%s]%s\n", name, run->pairing, run->must_fail ? ": fails as it must" : "");
        }
        return;
    }
    failed++;
    printf("FAILED %s [%s]", name, run->pairing);
    if (status == 0) {
        printf(": stock passed, so it does not show the fault");
    } else if (status != CHECK_FAILED) {
        printf(": ended with %s %d", status < 0 ? "signal" : "status", abs(status));
    }
    printf("\n");
}

int main(int count, char **arguments) {
    parse_options(count, arguments);
    load_library(&stock_library, options.stock_path, false);
    if (options.our_path != NULL) {
        load_library(&our_library, options.our_path, true);
    }

    Run runs[scenario_count * COUNT(pairings)];
    size_t run_count = 0;
    for (const Scenario *scenario = scenarios; scenario != NULL; scenario = scenario->next) {
        for (size_t i = 0; i < COUNT(pairings) && is_selected(scenario); i++) {
            run_count += plan(&runs[run_count], scenario, i);
        }
    }
    if (run_count == 0) {
        refuse("no scenario matches on this network and in these pairings", "");
    }
    if (options.single_run != NULL) {
        size_t index = strtoul(options.single_run, NULL, 10);
        CHECK(index < run_count);
        perform(&runs[index]);
    }
    perform_isolated(runs, run_count, options.jobs);
    printf("%u passed, %u failed\n", passed, failed);
    return failed == 0 ? 0 : 1;
}
