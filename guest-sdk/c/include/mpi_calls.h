/* Part of mpi.h: the calls that have no large-count form, or one with other parameters.
 * WASMPI_CALL(Name, ...) declares int MPI_Name(...) and int PMPI_Name(...). */

/* Starting and ending */
WASMPI_CALL(Init, int *argc, char ***argv);
WASMPI_CALL(Init_thread, int *argc, char ***argv, int required, int *provided);
WASMPI_CALL(Initialized, int *flag);
WASMPI_CALL(Finalize, void);
WASMPI_CALL(Finalized, int *flag);
WASMPI_CALL(Abort, MPI_Comm, int errorcode);
WASMPI_CALL(Query_thread, int *provided);
WASMPI_CALL(Is_thread_main, int *flag);

/* Sessions */
WASMPI_CALL(Session_init, MPI_Info, MPI_Errhandler, MPI_Session *);
WASMPI_CALL(Session_finalize, MPI_Session *);
WASMPI_CALL(Session_get_info, MPI_Session, MPI_Info *info_used);
WASMPI_CALL(Session_get_num_psets, MPI_Session, MPI_Info, int *npset_names);
WASMPI_CALL(Session_get_nth_pset, MPI_Session, MPI_Info, int n, int *pset_len, char *pset_name);
WASMPI_CALL(Session_get_pset_info, MPI_Session, const char *pset_name, MPI_Info *);
WASMPI_CALL(Group_from_session_pset, MPI_Session, const char *pset_name, MPI_Group *newgroup);

/* The environment */
WASMPI_RETURNING(double, Wtime, void);
WASMPI_RETURNING(double, Wtick, void);
WASMPI_CALL(Get_version, int *version, int *subversion);
WASMPI_CALL(Get_library_version, char *version, int *resultlen);
WASMPI_CALL(Get_processor_name, char *name, int *resultlen);
WASMPI_CALL(Get_hw_resource_info, MPI_Info *hw_info);
WASMPI_CALL(Abi_get_version, int *abi_major, int *abi_minor);
WASMPI_CALL(Abi_get_info, MPI_Info *);
WASMPI_CALL(Abi_get_fortran_info, MPI_Info *);
WASMPI_CALL(Abi_set_fortran_info, MPI_Info);
WASMPI_CALL(Abi_get_fortran_booleans, int logical_size, void *logical_true, void *logical_false, int *is_set);
WASMPI_CALL(Abi_set_fortran_booleans, int logical_size, void *logical_true, void *logical_false);
WASMPI_CALL(Alloc_mem, MPI_Aint size, MPI_Info, void *baseptr);
WASMPI_CALL(Free_mem, void *base);
WASMPI_CALL(Pcontrol, const int level, ...);

/* Probes and attached buffers */
WASMPI_CALL(Probe, int source, int tag, MPI_Comm, MPI_Status *);
WASMPI_CALL(Iprobe, int source, int tag, MPI_Comm, int *flag, MPI_Status *);
WASMPI_CALL(Mprobe, int source, int tag, MPI_Comm, MPI_Message *, MPI_Status *);
WASMPI_CALL(Improbe, int source, int tag, MPI_Comm, int *flag, MPI_Message *, MPI_Status *);
WASMPI_CALL(Buffer_flush, void);
WASMPI_CALL(Buffer_iflush, MPI_Request *);
WASMPI_CALL(Comm_flush_buffer, MPI_Comm);
WASMPI_CALL(Comm_iflush_buffer, MPI_Comm, MPI_Request *);
WASMPI_CALL(Session_flush_buffer, MPI_Session);
WASMPI_CALL(Session_iflush_buffer, MPI_Session, MPI_Request *);

/* Requests */
WASMPI_CALL(Wait, MPI_Request *, MPI_Status *);
WASMPI_CALL(Waitall, int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses);
WASMPI_CALL(Waitany, int count, MPI_Request array_of_requests[], int *indx, MPI_Status *);
WASMPI_CALL(Waitsome, int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
            MPI_Status *array_of_statuses);
WASMPI_CALL(Test, MPI_Request *, int *flag, MPI_Status *);
WASMPI_CALL(Testall, int count, MPI_Request array_of_requests[], int *flag, MPI_Status *array_of_statuses);
WASMPI_CALL(Testany, int count, MPI_Request array_of_requests[], int *indx, int *flag, MPI_Status *);
WASMPI_CALL(Testsome, int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
            MPI_Status *array_of_statuses);
WASMPI_CALL(Request_get_status, MPI_Request, int *flag, MPI_Status *);
WASMPI_CALL(Request_get_status_all, int count, const MPI_Request array_of_requests[], int *flag,
            MPI_Status *array_of_statuses);
WASMPI_CALL(Request_get_status_any, int count, const MPI_Request array_of_requests[], int *indx, int *flag,
            MPI_Status *);
WASMPI_CALL(Request_get_status_some, int incount, const MPI_Request array_of_requests[], int *outcount,
            int array_of_indices[], MPI_Status *array_of_statuses);
WASMPI_CALL(Request_free, MPI_Request *);
WASMPI_CALL(Cancel, MPI_Request *);
WASMPI_CALL(Start, MPI_Request *);
WASMPI_CALL(Startall, int count, MPI_Request array_of_requests[]);
WASMPI_CALL(Grequest_start, MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
            MPI_Grequest_cancel_function *cancel_fn, void *extra_state, MPI_Request *);
WASMPI_CALL(Grequest_complete, MPI_Request);

/* Partitioned communication */
WASMPI_CALL(Psend_init, const void *buf, int partitions, MPI_Count count, MPI_Datatype, int dest, int tag, MPI_Comm,
            MPI_Info, MPI_Request *);
WASMPI_CALL(Precv_init, void *buf, int partitions, MPI_Count count, MPI_Datatype, int source, int tag, MPI_Comm,
            MPI_Info, MPI_Request *);
WASMPI_CALL(Pready, int partition, MPI_Request);
WASMPI_CALL(Pready_range, int partition_low, int partition_high, MPI_Request);
WASMPI_CALL(Pready_list, int length, const int array_of_partitions[], MPI_Request);
WASMPI_CALL(Parrived, MPI_Request, int partition, int *flag);

/* Statuses */
WASMPI_CALL(Status_get_source, const MPI_Status *, int *source);
WASMPI_CALL(Status_get_tag, const MPI_Status *, int *tag);
WASMPI_CALL(Status_get_error, const MPI_Status *, int *error);
WASMPI_CALL(Status_set_source, MPI_Status *, int source);
WASMPI_CALL(Status_set_tag, MPI_Status *, int tag);
WASMPI_CALL(Status_set_error, MPI_Status *, int error);
WASMPI_CALL(Status_set_cancelled, MPI_Status *, int flag);
WASMPI_CALL(Test_cancelled, const MPI_Status *, int *flag);

/* Barriers and operators */
WASMPI_CALL(Barrier, MPI_Comm);
WASMPI_CALL(Ibarrier, MPI_Comm, MPI_Request *);
WASMPI_CALL(Barrier_init, MPI_Comm, MPI_Info, MPI_Request *);
WASMPI_CALL(Op_create, MPI_User_function *user_fn, int commute, MPI_Op *);
WASMPI_CALL(Op_create_c, MPI_User_function_c *user_fn, int commute, MPI_Op *);
WASMPI_CALL(Op_commutative, MPI_Op, int *commute);
WASMPI_CALL(Op_free, MPI_Op *);

/* Datatypes */
WASMPI_CALL(Type_dup, MPI_Datatype oldtype, MPI_Datatype *newtype);
WASMPI_CALL(Type_commit, MPI_Datatype *);
WASMPI_CALL(Type_free, MPI_Datatype *);
WASMPI_CALL(Type_match_size, int typeclass, int size, MPI_Datatype *);
WASMPI_CALL(Type_create_f90_integer, int range, MPI_Datatype *newtype);
WASMPI_CALL(Type_create_f90_real, int precision, int range, MPI_Datatype *newtype);
WASMPI_CALL(Type_create_f90_complex, int precision, int range, MPI_Datatype *newtype);
WASMPI_CALL(Type_get_value_index, MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype *pair_type);
WASMPI_CALL(Type_get_envelope, MPI_Datatype, int *num_integers, int *num_addresses, int *num_datatypes, int *combiner);
WASMPI_CALL(Type_get_envelope_c, MPI_Datatype, MPI_Count *num_integers, MPI_Count *num_addresses,
            MPI_Count *num_large_counts, MPI_Count *num_datatypes, int *combiner);
WASMPI_CALL(Type_get_contents, MPI_Datatype, int max_integers, int max_addresses, int max_datatypes,
            int array_of_integers[], MPI_Aint array_of_addresses[], MPI_Datatype array_of_datatypes[]);
WASMPI_CALL(Type_get_contents_c, MPI_Datatype, MPI_Count max_integers, MPI_Count max_addresses,
            MPI_Count max_large_counts, MPI_Count max_datatypes, int array_of_integers[],
            MPI_Aint array_of_addresses[], MPI_Count array_of_large_counts[], MPI_Datatype array_of_datatypes[]);
WASMPI_CALL(Get_address, const void *location, MPI_Aint *address);
WASMPI_RETURNING(MPI_Aint, Aint_add, MPI_Aint base, MPI_Aint disp);
WASMPI_RETURNING(MPI_Aint, Aint_diff, MPI_Aint addr1, MPI_Aint addr2);

/* Groups */
WASMPI_CALL(Group_size, MPI_Group, int *size);
WASMPI_CALL(Group_rank, MPI_Group, int *rank);
WASMPI_CALL(Group_compare, MPI_Group group1, MPI_Group group2, int *result);
WASMPI_CALL(Group_translate_ranks, MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]);
WASMPI_CALL(Group_union, MPI_Group group1, MPI_Group group2, MPI_Group *newgroup);
WASMPI_CALL(Group_intersection, MPI_Group group1, MPI_Group group2, MPI_Group *newgroup);
WASMPI_CALL(Group_difference, MPI_Group group1, MPI_Group group2, MPI_Group *newgroup);
WASMPI_CALL(Group_incl, MPI_Group, int n, const int ranks[], MPI_Group *newgroup);
WASMPI_CALL(Group_excl, MPI_Group, int n, const int ranks[], MPI_Group *newgroup);
WASMPI_CALL(Group_range_incl, MPI_Group, int n, int ranges[][3], MPI_Group *newgroup);
WASMPI_CALL(Group_range_excl, MPI_Group, int n, int ranges[][3], MPI_Group *newgroup);
WASMPI_CALL(Group_free, MPI_Group *);

/* Communicators */
WASMPI_CALL(Comm_rank, MPI_Comm, int *rank);
WASMPI_CALL(Comm_size, MPI_Comm, int *size);
WASMPI_CALL(Comm_remote_size, MPI_Comm, int *size);
WASMPI_CALL(Comm_test_inter, MPI_Comm, int *flag);
WASMPI_CALL(Comm_group, MPI_Comm, MPI_Group *);
WASMPI_CALL(Comm_remote_group, MPI_Comm, MPI_Group *);
WASMPI_CALL(Comm_compare, MPI_Comm comm1, MPI_Comm comm2, int *result);
WASMPI_CALL(Comm_set_info, MPI_Comm, MPI_Info);
WASMPI_CALL(Comm_get_info, MPI_Comm, MPI_Info *info_used);
WASMPI_CALL(Comm_dup, MPI_Comm, MPI_Comm *newcomm);
WASMPI_CALL(Comm_dup_with_info, MPI_Comm, MPI_Info, MPI_Comm *newcomm);
WASMPI_CALL(Comm_idup, MPI_Comm, MPI_Comm *newcomm, MPI_Request *);
WASMPI_CALL(Comm_idup_with_info, MPI_Comm, MPI_Info, MPI_Comm *newcomm, MPI_Request *);
WASMPI_CALL(Comm_split, MPI_Comm, int color, int key, MPI_Comm *newcomm);
WASMPI_CALL(Comm_split_type, MPI_Comm, int split_type, int key, MPI_Info, MPI_Comm *newcomm);
WASMPI_CALL(Comm_create, MPI_Comm, MPI_Group, MPI_Comm *newcomm);
WASMPI_CALL(Comm_create_group, MPI_Comm, MPI_Group, int tag, MPI_Comm *newcomm);
WASMPI_CALL(Comm_create_from_group, MPI_Group, const char *stringtag, MPI_Info, MPI_Errhandler, MPI_Comm *newcomm);
WASMPI_CALL(Intercomm_create, MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag,
            MPI_Comm *newintercomm);
WASMPI_CALL(Intercomm_create_from_groups, MPI_Group local_group, int local_leader, MPI_Group remote_group,
            int remote_leader, const char *stringtag, MPI_Info, MPI_Errhandler, MPI_Comm *newintercomm);
WASMPI_CALL(Intercomm_merge, MPI_Comm intercomm, int high, MPI_Comm *newintracomm);
WASMPI_CALL(Comm_free, MPI_Comm *);
WASMPI_CALL(Comm_disconnect, MPI_Comm *);

/* Dynamic processes */
WASMPI_CALL(Comm_spawn, const char *command, char *argv[], int maxprocs, MPI_Info, int root, MPI_Comm,
            MPI_Comm *intercomm, int array_of_errcodes[]);
WASMPI_CALL(Comm_spawn_multiple, int count, char *array_of_commands[], char **array_of_argv[],
            const int array_of_maxprocs[], const MPI_Info array_of_info[], int root, MPI_Comm, MPI_Comm *intercomm,
            int array_of_errcodes[]);
WASMPI_CALL(Comm_get_parent, MPI_Comm *parent);
WASMPI_CALL(Open_port, MPI_Info, char *port_name);
WASMPI_CALL(Close_port, const char *port_name);
WASMPI_CALL(Comm_accept, const char *port_name, MPI_Info, int root, MPI_Comm, MPI_Comm *newcomm);
WASMPI_CALL(Comm_connect, const char *port_name, MPI_Info, int root, MPI_Comm, MPI_Comm *newcomm);
WASMPI_CALL(Comm_join, int fd, MPI_Comm *intercomm);
WASMPI_CALL(Publish_name, const char *service_name, MPI_Info, const char *port_name);
WASMPI_CALL(Unpublish_name, const char *service_name, MPI_Info, const char *port_name);
WASMPI_CALL(Lookup_name, const char *service_name, MPI_Info, char *port_name);

/* Topologies */
WASMPI_CALL(Topo_test, MPI_Comm, int *status);
WASMPI_CALL(Dims_create, int nnodes, int ndims, int dims[]);
WASMPI_CALL(Cart_create, MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder,
            MPI_Comm *comm_cart);
WASMPI_CALL(Cart_sub, MPI_Comm, const int remain_dims[], MPI_Comm *newcomm);
WASMPI_CALL(Cart_map, MPI_Comm, int ndims, const int dims[], const int periods[], int *newrank);
WASMPI_CALL(Cartdim_get, MPI_Comm, int *ndims);
WASMPI_CALL(Cart_get, MPI_Comm, int maxdims, int dims[], int periods[], int coords[]);
WASMPI_CALL(Cart_coords, MPI_Comm, int rank, int maxdims, int coords[]);
WASMPI_CALL(Cart_rank, MPI_Comm, const int coords[], int *rank);
WASMPI_CALL(Cart_shift, MPI_Comm, int direction, int disp, int *rank_source, int *rank_dest);
WASMPI_CALL(Graph_create, MPI_Comm comm_old, int nnodes, const int indx[], const int edges[], int reorder,
            MPI_Comm *comm_graph);
WASMPI_CALL(Graph_map, MPI_Comm, int nnodes, const int indx[], const int edges[], int *newrank);
WASMPI_CALL(Graphdims_get, MPI_Comm, int *nnodes, int *nedges);
WASMPI_CALL(Graph_get, MPI_Comm, int maxindex, int maxedges, int indx[], int edges[]);
WASMPI_CALL(Graph_neighbors_count, MPI_Comm, int rank, int *nneighbors);
WASMPI_CALL(Graph_neighbors, MPI_Comm, int rank, int maxneighbors, int neighbors[]);
WASMPI_CALL(Dist_graph_create, MPI_Comm comm_old, int n, const int sources[], const int degrees[],
            const int destinations[], const int *weights, MPI_Info, int reorder, MPI_Comm *comm_dist_graph);
WASMPI_CALL(Dist_graph_create_adjacent, MPI_Comm comm_old, int indegree, const int sources[], const int *sourceweights,
            int outdegree, const int destinations[], const int *destweights, MPI_Info, int reorder,
            MPI_Comm *comm_dist_graph);
WASMPI_CALL(Dist_graph_neighbors_count, MPI_Comm, int *indegree, int *outdegree, int *weighted);
WASMPI_CALL(Dist_graph_neighbors, MPI_Comm, int maxindegree, int sources[], int *sourceweights,
            int maxoutdegree, int destinations[], int *destweights);

/* Attributes and names */
#define WASMPI_ATTRIBUTES(Kind, kind, Handle)                                                                     \
    WASMPI_CALL(Kind##_create_keyval, MPI_##Kind##_copy_attr_function *kind##_copy_attr_fn,                       \
                MPI_##Kind##_delete_attr_function *kind##_delete_attr_fn, int *kind##_keyval, void *extra_state); \
    WASMPI_CALL(Kind##_free_keyval, int *kind##_keyval);                                                          \
    WASMPI_CALL(Kind##_set_attr, Handle, int kind##_keyval, void *attribute_val);                                 \
    WASMPI_CALL(Kind##_get_attr, Handle, int kind##_keyval, void *attribute_val, int *flag);                      \
    WASMPI_CALL(Kind##_delete_attr, Handle, int kind##_keyval);                                                   \
    WASMPI_CALL(Kind##_set_name, Handle, const char *kind##_name);                                                \
    WASMPI_CALL(Kind##_get_name, Handle, char *kind##_name, int *resultlen)
WASMPI_ATTRIBUTES(Comm, comm, MPI_Comm);
WASMPI_ATTRIBUTES(Type, type, MPI_Datatype);

/* Info objects */
WASMPI_CALL(Info_create, MPI_Info *);
WASMPI_CALL(Info_create_env, int argc, char *argv[], MPI_Info *);
WASMPI_CALL(Info_dup, MPI_Info, MPI_Info *newinfo);
WASMPI_CALL(Info_set, MPI_Info, const char *key, const char *value);
WASMPI_CALL(Info_delete, MPI_Info, const char *key);
WASMPI_CALL(Info_get_string, MPI_Info, const char *key, int *buflen, char *value, int *flag);
WASMPI_CALL(Info_get_nkeys, MPI_Info, int *nkeys);
WASMPI_CALL(Info_get_nthkey, MPI_Info, int n, char *key);
WASMPI_CALL(Info_free, MPI_Info *);

/* Errors */
#define WASMPI_ERRHANDLERS(Kind, kind)                                                                               \
    WASMPI_CALL(Kind##_create_errhandler, MPI_##Kind##_errhandler_function *kind##_errhandler_fn, MPI_Errhandler *); \
    WASMPI_CALL(Kind##_set_errhandler, MPI_##Kind kind, MPI_Errhandler);                                             \
    WASMPI_CALL(Kind##_get_errhandler, MPI_##Kind kind, MPI_Errhandler *);                                           \
    WASMPI_CALL(Kind##_call_errhandler, MPI_##Kind, int errorcode)
WASMPI_ERRHANDLERS(Comm, comm);
WASMPI_ERRHANDLERS(Session, session);
WASMPI_CALL(Errhandler_free, MPI_Errhandler *);
WASMPI_CALL(Error_class, int errorcode, int *errorclass);
WASMPI_CALL(Error_string, int errorcode, char *string, int *resultlen);
WASMPI_CALL(Add_error_class, int *errorclass);
WASMPI_CALL(Add_error_code, int errorclass, int *errorcode);
WASMPI_CALL(Add_error_string, int errorcode, const char *string);
WASMPI_CALL(Remove_error_class, int errorclass);
WASMPI_CALL(Remove_error_code, int errorcode);
WASMPI_CALL(Remove_error_string, int errorcode);

/* Deprecated by the standard */
WASMPI_CALL(Keyval_create, MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval, void *extra_state);
WASMPI_CALL(Keyval_free, int *keyval);
WASMPI_CALL(Attr_put, MPI_Comm, int keyval, void *attribute_val);
WASMPI_CALL(Attr_get, MPI_Comm, int keyval, void *attribute_val, int *flag);
WASMPI_CALL(Attr_delete, MPI_Comm, int keyval);
WASMPI_CALL(Info_get, MPI_Info, const char *key, int valuelen, char *value, int *flag);
WASMPI_CALL(Info_get_valuelen, MPI_Info, const char *key, int *valuelen, int *flag);
WASMPI_CALL(Get_elements_x, const MPI_Status *, MPI_Datatype, MPI_Count *count);
WASMPI_CALL(Status_set_elements_x, MPI_Status *, MPI_Datatype, MPI_Count count);
WASMPI_CALL(Type_size_x, MPI_Datatype, MPI_Count *size);
WASMPI_CALL(Type_get_extent_x, MPI_Datatype, MPI_Count *lb, MPI_Count *extent);
WASMPI_CALL(Type_get_true_extent_x, MPI_Datatype, MPI_Count *true_lb, MPI_Count *true_extent);

/* Removed from the standard in MPI 3.0, but still common in programs and textbooks */
typedef MPI_Comm_errhandler_function MPI_Handler_function;
WASMPI_CALL(Errhandler_create, MPI_Handler_function *comm_errhandler_fn, MPI_Errhandler *);
WASMPI_CALL(Errhandler_set, MPI_Comm, MPI_Errhandler);
WASMPI_CALL(Errhandler_get, MPI_Comm, MPI_Errhandler *);
WASMPI_CALL(Address, void *location, MPI_Aint *address);
WASMPI_CALL(Type_hvector, int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype *newtype);
WASMPI_CALL(Type_hindexed, int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype oldtype,
            MPI_Datatype *newtype);
WASMPI_CALL(Type_struct, int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype types[],
            MPI_Datatype *newtype);
WASMPI_CALL(Type_extent, MPI_Datatype, MPI_Aint *extent);
WASMPI_CALL(Type_lb, MPI_Datatype, MPI_Aint *lb);
WASMPI_CALL(Type_ub, MPI_Datatype, MPI_Aint *ub);
